#!/usr/bin/env bash
# What the engine cannot lower is refused by name.
# shellcheck source=tests/postlink.sh
. "$(dirname "$0")/../../postlink.sh"
dpcpp_compile esimd.o <<'END'
#include <sycl/detail/core.hpp>
void run(sycl::queue &q, int *p) { q.single_task<class Wide>([=] [[intel::sycl_explicit_simd]] () { *p = 1; }); }
END
expect_error 'cannot lower ESIMD' esimd.o
expect_in errors 'syclink icpx'

dpcpp_compile checked.o -Xarch_device -fsanitize=address <"$root/tests/programs/postlink/plain.cpp"
expect_error 'cannot lower the address sanitizer' checked.o --allow-undefined

opencl future <<<'int __sycl_getFutureThing(void); kernel void k(global int *p) { *p = __sycl_getFutureThing(); }'
expect_error "an unknown SYCL construct ('__sycl_getFutureThing')" future.bc --allow-undefined
