#!/usr/bin/env bash
# Every kind of link caches by device, and shares the devices through the farm.
# shellcheck source=tests/devices.sh
. "$(dirname "$0")/../../devices.sh"
# shellcheck source=tests/farm.sh
. "$root/tests/farm.sh"
need nginx
start_nginx
export SYCLINK_REMOTE=http://127.0.0.1:$nginx_port/team/
write_tiny_program -fsycl-targets=spir64_gen
link=(main.o callee.o -fsycl-targets=spir64_gen -fsycl-device-code-split=off)

SYCLINK_EXECUTOR=env SYCLINK_EXECUTOR_MIN_MS=0 same_as_plain "${link[@]}" -Xs '-device rkl,tgllp'
expect_counts aot_built=2 cluster_jobs=2
same_as_plain "${link[@]}" -Xs '-device rkl,tgllp,dg1'
expect_counts aot_built=1 aot_reused=2

next_machine
same_as_plain "${link[@]}" -Xs '-device tgllp'
expect_counts aot_built=0 aot_reused=1

for devices in rkl,tgllp rkl,dg1,tgllp; do
    syclink stats --zero >/dev/null
    SYCLINK_MODE=incremental syclink icpx -fsycl main.o callee.o -fsycl-targets=spir64_gen -Xs "-device $devices" -o app >/dev/null
done
expect_counts groups_built=1 aot_built=1 aot_reused=2

kernels_file k 1
syclink link k.bc --output-format=spirv -o k.spv
syclink link k.bc --output-format=spirv -arch=rkl:adl-s -o ours >/dev/null
ocloc -q -output_no_suffix -spirv_input -device rkl:adl-s -output theirs -file k.spv
cmp ours theirs
syclink link k.bc -arch=adl-s -o one.img >/dev/null
expect_counts aot_built=2 aot_reused=1
