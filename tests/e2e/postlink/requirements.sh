#!/usr/bin/env bash
# Device requirements, kernel properties, and splitting by them.
# shellcheck source=tests/postlink.sh
. "$(dirname "$0")/../../postlink.sh"
check aspects work_group_size sub_group_size kernel_properties register_size fp64
syclink inspect ours.table >listing
expect_in listing 'aspects: fp64'
native_table spir64 --module-split-mode=link_unit
expect_equal "$(syclink inspect ours.table --json | jq '.images | length')" 2

# fp64 in another file's function, which the compiler cannot see from the kernel.
dpcpp_compile caller.o <<'END'
#include "common.hpp"
SYCL_EXTERNAL int third(int x);
void run(sycl::queue &q) { show<class A>(q, [](int id) { return third(id); }); show<class B>(q, [](int id) { return id; }); }
END
dpcpp_compile callee.o <<<$'#include "common.hpp"\nSYCL_EXTERNAL int third(int x) { return x / 3.3; }'
syclink link caller.o callee.o -o app.img
expect_equal "$(syclink inspect app.img --json | jq -c '[.images[].properties["SYCL/device requirements"].aspects]')" '[[6],[]]'
