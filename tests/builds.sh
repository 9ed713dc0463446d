# shellcheck shell=bash
# Sourced by the tests of other targets, drivers and wrappers: a library that links in a moment.
# shellcheck source=tests/launcher.sh
. "$(dirname "${BASH_SOURCE[0]}")/launcher.sh"

need_toolchain() { [ -e "$TOOLCHAIN/$1/.packages" ] || skip "needs $1: install micromamba and rerun"; }

# write_image NAME CONSTANT FLAG...: NAME.o, with one kernel that calls into callee.o.
write_image() {
    dpcpp_compile "$1.o" "${@:3}" <<END
template <class Name, class Body> [[clang::sycl_kernel]] void submit(const Body &body) { body(); }
__attribute__((sycl_device)) int callee(int x);
void run_$1(int *cell) { submit<class Kernel_$1>([=] { *cell = callee(*cell) + $2; }); }
END
}

# write_library FLAG...: sets $link to the arguments that link its two images.
write_library() {
    write_image one 1 "$@"
    write_image two 2 "$@"
    dpcpp_compile callee.o "$@" <<<'__attribute__((sycl_device)) int callee(int x) { return 3 * x; }'
    link=(-shared -nostdlib "$@" one.o two.o callee.o)
}

# expect_cached_by_image AOT_COMPILES FLAG...: the plain bytes when cold, warm and edited. The edit
# costs one image for each target, and so many AOT compiles.
expect_cached_by_image() {
    write_library "${@:2}"
    syclink stats --zero >/dev/null
    same_as_plain "${link[@]}"
    expect_counts link_misses=1 passthrough=0 jobs_uncached=0 jobs_repeated=0
    syclink icpx -fsycl "${link[@]}" -o other-name >/dev/null
    cmp plain other-name
    expect_counts link_hits=1 images_built=0 aot_built=0
    write_image two 20 "${@:2}"
    same_as_plain "${link[@]}"
    expect_different plain other-name
    expect_counts link_misses=1 "aot_built=$1" passthrough=0
}

expect_explained() {
    syclink explain >explanation
    expect_in explanation "$1"
}
