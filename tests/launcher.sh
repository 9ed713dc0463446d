# shellcheck shell=bash
# Sourced by the launcher's tests: a small DPC++ program, and the plain compiler as the oracle.
# shellcheck source=tests/lib.sh
. "$(dirname "${BASH_SOURCE[0]}")/lib.sh"
need_dpcpp

# write_second CONSTANT HOST_CONSTANT FLAG...
write_second() {
    dpcpp_compile second.o "${@:3}" <<END
#include "common.hpp"
int host_value() { return $2; }
void second(sycl::queue &q) {
    show<class B>(q, [](int id) { return id * id; });
    show<class C>(q, [](int id) { return id + $1; });
}
END
}

# main.o, second.o and callee.o, whose program prints $printed.
write_program() {
    dpcpp_compile main.o "$@" <<'END'
#include "common.hpp"
SYCL_EXTERNAL int twice(int x);
void second(sycl::queue &q);
int main() { sycl::queue q; show<class A>(q, [](int id) { return twice(id); }); second(q); }
END
    dpcpp_compile callee.o "$@" <<<'__attribute__((sycl_device)) int twice(int x) { return 2 * x; }'
    write_second 10 1 "$@"
    printed=$'0 2 4 6\n0 1 4 9\n10 11 12 13'
}

expect_prints() { expect_equal "$(run_dpcpp "$1")" "${2:-$printed}"; }

# The plain driver leaves images behind: the new one always, the old one for NVIDIA and AMD.
remove_plain_images() { rm -f "$TMPDIR"/{app,plain}-* "$TMPDIR"/*-{sm_,gfx}*; }

# same_as_plain ARG...: links to ./app with and without the launcher, and compares the bytes.
same_as_plain() {
    icpx -fsycl "$@" -o app >/dev/null
    mv app plain
    remove_plain_images
    syclink icpx -fsycl "$@" -o app >/dev/null
    cmp plain app
    is_empty "$TMPDIR" || fail "left in TMPDIR: $(ls "$TMPDIR")"
}

# cold_warm_edited ARG...: the same, three times, with second.o edited before the last.
# $compile_flags are those of the objects; $after_edit runs once the edit is compiled.
compile_flags=()
after_edit=true
cold_warm_edited() {
    write_second 10 1 "${compile_flags[@]}"
    "$after_edit"
    syclink clean >/dev/null
    syclink stats --zero >/dev/null
    same_as_plain "$@"
    expect_counts link_misses=1 passthrough=0
    rm app
    syclink icpx -fsycl "$@" -o app >/dev/null
    cmp plain app
    expect_counts link_hits=1 link_misses=0 images_built=0 aot_built=0 plans_reused=1
    write_second 20 1 "${compile_flags[@]}"
    "$after_edit"
    same_as_plain "$@"
    printed=$'0 2 4 6\n0 1 4 9\n20 21 22 23'
}

# The kernels that the images of an executable or library define, sorted.
kernels_in() { syclink inspect "$1" --json | jq -r '.images[].kernels[]' | sort; }

# expect_same_kernels FILE FILE: and the same properties.
expect_same_kernels() {
    syclink compare "$1" "$2" >comparison || fail "$(cat comparison)"
    expect_in comparison 'hold the same'
}

# like_plain ARG...: a link to ./app has the plain link's kernels, properties and results. It is made in
# incremental mode, unless another is set.
like_plain() {
    icpx -fsycl "$@" -o plain >/dev/null
    remove_plain_images
    SYCLINK_MODE=${SYCLINK_MODE:-incremental} syclink icpx -fsycl "$@" -o app >/dev/null
    syclink explain app >explanation
    expect_same_kernels app plain
    run_dpcpp ./plain >plain-results
    expect_equal "$(run_dpcpp ./app)" "$(<plain-results)"
    is_empty "$TMPDIR"
}

# in_groups ARG...: the same, without falling back to exact mode.
in_groups() {
    like_plain "$@"
    expect_not_in explanation 'exact mode'
    expect_in explanation group
}

# The last link's device code is all the engine's.
expect_only_engine() {
    syclink explain >explanation
    expect_in explanation group
    expect_no_match -E "exact mode|vendor's tools" explanation
    syclink explain --json | jq -r '.jobs[].label' >job-labels
    expect_no_match -E 'llvm-link|sycl-post-link|llvm-spirv' job-labels
}

# by_engine ARG...: like_plain in native mode, with no help from the vendor's device linker.
by_engine() {
    SYCLINK_MODE=native like_plain "$@"
    expect_only_engine
}
