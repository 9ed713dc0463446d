#!/usr/bin/env bash
# In native mode an edit rebuilds only the pieces that reach the changed function.
# shellcheck source=tests/launcher.sh
. "$(dirname "$0")/../../launcher.sh"
export SYCLINK_MODE=native SYCLINK_PIECE_SIZE=1
external='__attribute__((sycl_device))'

# write KERNEL_CONSTANT HELPER_CONSTANT [FIRST_LINE]: two of five kernels call the helper, and two another file.
write() {
    dpcpp_compile five.o -O2 <<END
template <class Name, class Body> [[clang::sycl_kernel]] void submit(const Body &body) { body(); }
$external int times(int x);
$external int plus(int x);
[[gnu::noinline]] inline int helper(int x) { return x * $2; }
void run(int *p) {
    ${3:-}
    submit<class A>([=] { *p += $1; });
    submit<class B>([=] { *p = helper(*p); });
    submit<class C>([=] { *p = helper(p[1]); });
    submit<class D>([=] { *p = times(*p); });
    submit<class E>([=] { *p = plus(*p); });
}
END
}

# callee FACTOR ADDEND [FIRST_LINE]
callee() {
    dpcpp_compile callee.o <<END
${3:-}
$external int times(int x) { return $1 * x; }
$external int plus(int x) { return $2 + x; }
END
}

# expect_rebuilt COUNT: so many images are built, and the library is what an empty store gives.
inputs=(five.o callee.o)
expect_rebuilt() {
    rm -f libboth.a && ar rc libboth.a five.o callee.o
    syclink icpx -fsycl -shared "${inputs[@]}" -o kept.so
    expect_only_engine
    expect_counts "images_built=$1"
    SYCLINK_DIR=$work/clean syclink clean >/dev/null
    SYCLINK_DIR=$work/clean syclink icpx -fsycl -shared "${inputs[@]}" -o clean.so
    cmp kept.so clean.so
}

write 1 3
callee 2 7
expect_rebuilt 5
write 9 3
expect_rebuilt 1
write 9 5
expect_rebuilt 2
callee 3 7
expect_rebuilt 1

# New symbols move the others, and change none of them.
callee 3 7 "$external int unused(int x) { return -x; }"
expect_rebuilt 0
write 9 5 'submit<class New>([=] { p[2] = 1; });'
expect_rebuilt 1

# The members of an archive are no different.
inputs=('-Wl,--whole-archive' libboth.a '-Wl,--no-whole-archive')
write 8 5
expect_rebuilt 1
callee 3 6
expect_rebuilt 1

# A new string literal renumbers those after it.
inputs=(five.o callee.o)
literals() {
    dpcpp_compile callee.o -O2 <<END
$external int times(int x) { return $1; }
$external int plus(int x) { return "$2"[x]; }
END
}
literals x first
expect_rebuilt 2
literals '"new"[x]' first
expect_rebuilt 1
literals '"new"[x]' other
expect_rebuilt 1
