#!/usr/bin/env bash
# In native mode an edit rebuilds only the pieces that reach the changed function.
# shellcheck source=tests/launcher.sh
. "$(dirname "$0")/../../launcher.sh"
export SYCLINK_MODE=native SYCLINK_PIECE_SIZE=1

# write KERNEL_CONSTANT HELPER_CONSTANT: two of four kernels call the helper, and one another file.
write() {
    dpcpp_compile four.o -O2 <<END
template <class Name, class Body> [[clang::sycl_kernel]] void submit(const Body &body) { body(); }
__attribute__((sycl_device)) int twice(int x);
[[gnu::noinline]] inline int helper(int x) { return x * $2; }
void run(int *p) {
    submit<class A>([=] { *p += $1; });
    submit<class B>([=] { *p = helper(*p); });
    submit<class C>([=] { *p = helper(p[1]); });
    submit<class D>([=] { *p = twice(*p); });
}
END
}
callee() { dpcpp_compile callee.o <<<"__attribute__((sycl_device)) int twice(int x) { return $1 * x; }"; }

# expect_rebuilt COUNT: so many images are built, and the library is what an empty store gives.
expect_rebuilt() {
    syclink icpx -fsycl -shared four.o callee.o -o kept.so
    expect_only_engine
    expect_counts "images_built=$1"
    SYCLINK_DIR=$work/clean syclink clean >/dev/null
    SYCLINK_DIR=$work/clean syclink icpx -fsycl -shared four.o callee.o -o clean.so
    cmp kept.so clean.so
}

write 1 3
callee 2
expect_rebuilt 4
write 9 3
expect_rebuilt 1
write 9 5
expect_rebuilt 2
callee 3
expect_rebuilt 1
