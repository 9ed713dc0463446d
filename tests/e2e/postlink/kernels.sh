#!/usr/bin/env bash
# Ordinary kernels and their arguments.
# shellcheck source=tests/postlink.sh
. "$(dirname "$0")/../../postlink.sh"
check plain range unused_arguments external debug builtins printing memory_orders

# What is known of an index reaches the driver too, which vectorises by it.
dpcpp_compile index.o -O2 <<'END'
template <class Name, class Body> [[clang::sycl_kernel]] void submit(const Body &body) { body(); }
void run(int *p) { submit<class Index>([=] { int i = *p; __builtin_assume(i > 0); p[i * 3 + p[1]] = 1; }); }
END
objects=(index.o)
native_table spir64
"$TOOLCHAIN/spirv/bin/spirv-dis" ours_0.spv >text
expect_in text NoSignedWrap
expect_in text OpAssumeTrueKHR

# So do hints for loops, nested ones too, and the permission to approximate.
dpcpp_compile hints.o -O2 <<'END'
template <class Name, class Body> [[clang::sycl_kernel]] void submit(const Body &body) { body(); }
void run(float *p, int n) {
    submit<class Loops>([=] {
        _Pragma("nounroll") for (int i = 0; i < n; i++)
            _Pragma("unroll 4") for (int j = 0; j < n; j++) p[i] *= p[j + n];
        _Pragma("unroll") for (int i = 0; i < 8; i++) p[i] -= p[i + n];
    });
    submit<class Root>([=] { p[0] = __builtin_sqrtf(p[1]); });
}
END
objects=(hints.o)
plain_link -shared
native_table spir64
validate ours.table
expect_same_spirv
expect_equal "$(grep -cE 'loop (Unroll|DontUnroll|PartialCount 4)$|calls native_sqrt' ours.facts)" 4
