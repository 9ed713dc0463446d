#!/usr/bin/env bash
# Native mode links programs, archives, libraries and -fsycl-link, for each of Intel's targets.
# shellcheck source=tests/launcher.sh
. "$(dirname "$0")/../../launcher.sh"
export SYCLINK_MODE=native
write_program
objects=(main.o second.o callee.o)
by_engine "${objects[@]}"
expect_counts images_built=2 passthrough=0
write_second 10 2
by_engine "${objects[@]}"
expect_counts link_hits=1 images_built=0

ar rc libparts.a second.o callee.o
by_engine main.o -L. -lparts

syclink icpx -fsycl -shared second.o -o libsecond.so
by_engine main.o callee.o -L. -lsecond "-Wl,-rpath-link,$DPCPP_ROOT/lib"

# The plan's options reach the engine.
syclink stats --zero >/dev/null
by_engine "${objects[@]}" -fsycl-device-code-split=per_kernel
expect_equal "$(images_of app | wc -w)" 3

write_program -O1 '-fsycl-targets=spir64_x86_64,spir64_gen,spir64'
by_engine "${objects[@]}" -w -O1 -fsycl-targets=spir64_x86_64
expect_counts aot_built=2

# This object brings a target of its own, which has no kernels.
dpcpp_compile host.o <<<'int only_host() { return 1; }'
in_groups "${objects[@]}" host.o -w -O1 -fsycl-targets=spir64_x86_64
expect_counts aot_built=0

syclink icpx -fsycl "${objects[@]}" -w -O1 '-fsycl-targets=spir64_gen,spir64' \
    -Xsycl-target-backend=spir64_gen '-device dg2' -o app >/dev/null
expect_only_engine
expect_counts aot_built=2
expect_prints ./app

syclink icpx -fsycl -fsycl-link -fPIC -w "${objects[@]}" -O1 '-fsycl-targets=spir64_x86_64,spir64' -o device.o >/dev/null
expect_only_engine
icpx "${objects[@]}" device.o -lsycl -o app
expect_prints ./app
