#!/usr/bin/env bash
# Incremental and native mode under --offload-new-driver, with the plain link as the oracle.
# shellcheck source=tests/builds.sh
. "$(dirname "$0")/../../builds.sh"
new=--offload-new-driver
export SYCLINK_MODE=incremental

write_program $new
in_groups $new main.o second.o callee.o
write_second 20 1 $new
syclink stats --zero >/dev/null
in_groups $new main.o second.o callee.o
expect_counts groups_built=1 groups_reused=1 plans_asked=0
by_engine $new main.o second.o callee.o
in_groups $new main.o second.o callee.cpp

options_in() { syclink inspect "$1" --json | jq -r '.images[].options' | sort -u; }

# as_plain ARG...: the library has the plain link's kernels, and the same options for a JIT compiler.
as_plain() {
    icpx -fsycl "$@" -o plain.so >/dev/null 2>plain-errors || fail "$(cat plain-errors)"
    syclink icpx -fsycl "$@" -o lib.so >/dev/null 2>errors
    diff plain-errors errors
    expect_same_kernels lib.so plain.so
    diff <(options_in plain.so) <(options_in lib.so)
    syclink explain lib.so >explanation
}

as_plain_in_groups() {
    as_plain "$@"
    expect_not_in explanation 'exact mode'
    expect_in explanation group
}

write_library $new -O1 -fsycl-targets=spir64,spir64_x86_64,intel_gpu_tgllp
as_plain_in_groups "${link[@]}"

write_library $new -O1
as_plain_in_groups "${link[@]}" -Xs -cl-fast-relaxed-math
expect_in <(options_in lib.so) fast-relaxed

# Archives, names with spaces, and two objects of one name.
mkdir 'a b' other
cp one.o 'a b/my k.o'
cp two.o 'other/my k.o'
ar rc 'a b/libcallee.a' callee.o
link=("$new" -shared -nostdlib 'a b/my k.o' 'other/my k.o' '-La b' -lcallee)
as_plain_in_groups "${link[@]}"
write_image three 3 $new -O1
ar rc 'a b/libcallee.a' three.o
as_plain_in_groups "${link[@]}"

# `watch` does an edit's device work.
as_plain_in_groups $new -shared -nostdlib one.o two.o callee.o
syclink watch . >watching &
watcher=$!
stop_watcher() { kill "$watcher"; }
cleanups+=(stop_watcher)
eventually grep -q Watching watching
mkdir next && (cd next && write_image two 7 $new -O1)
syclink stats --zero >/dev/null
cp next/two.o two.o
has_built() { [ "$(counter groups_built)" = 1 ]; }
eventually has_built
kill "$watcher"

# So it does in exact mode, and leaves the user's library alone.
export SYCLINK_MODE=exact
as_plain $new -shared -nostdlib one.o two.o callee.o
syclink watch . >watching-exact &
watcher=$!
eventually grep -q Watching watching-exact
(cd next && write_image two 8 $new -O1)
syclink stats --zero >/dev/null
cp next/two.o two.o
is_linked_ahead() { [ "$(counter images_built)" = 1 ]; }
eventually is_linked_ahead
cmp plain.so lib.so
as_plain $new -shared -nostdlib one.o two.o callee.o
expect_counts link_hits=1 images_built=1
cmp plain.so lib.so
export SYCLINK_MODE=incremental

# The wrapper gives the code of these two the same name.
mkdir old && (cd old && write_image one 5 -O1 -DKernel_one=Old -Drun_one=run_old)
as_plain $new -shared -nostdlib one.o old/one.o callee.o
expect_in explanation 'exact mode: old/one.o was compiled by the old offload driver'

# What the wrapper does beyond its tools needs the wrapper.
as_plain $new -shared -nostdlib one.o two.o callee.o -Xlinker --wrapper-time-trace-granularity=5
expect_in explanation "exact mode: syclink does not know '--wrapper-time-trace-granularity=5'"
cmp plain.so lib.so
expect_not_in explanation libsycl-
echo two.o >more.rsp
as_plain $new -shared -nostdlib one.o -Wl,@more.rsp callee.o
expect_in explanation 'exact mode: clang-linker-wrapper reads the response file @more.rsp'
as_plain_in_groups $new -shared -nostdlib one.o two.o callee.o -Wl,-z,now
# The wrapper's dry run is time spent on asking for the jobs.
expect_equal "$(syclink explain --json | jq '[.jobs[] | select(.label | test("job list"))] | length')" 2
syclink icpx -fsycl $new -fsycl-link -fPIC one.o two.o callee.o -o device.o
expect_explained 'exact mode: under -fsycl-link'
