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
