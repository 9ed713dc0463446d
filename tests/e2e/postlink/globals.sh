#!/usr/bin/env bash
# Device globals.
# shellcheck source=tests/postlink.sh
. "$(dirname "$0")/../../postlink.sh"
check device_global_unused device_global_in_image
native_table spir64 --module-split-mode=kernel
expect_equal "$(syclink inspect ours.table --json | jq '.images | length')" 1

check device_global
expected=$(wrap_and_run spir64_x86_64)
native_table spir64 --module-split-mode=kernel
expect_equal "$(syclink inspect ours.table --json | jq '.images | length')" 2
expect_equal "$(wrap_and_run spir64)" "$expected"

dpcpp_compile conflict.o <<'END'
#include "common.hpp"
#include <sycl/ext/oneapi/device_global/device_global.hpp>
namespace ext = sycl::ext::oneapi::experimental;
ext::device_global<int, decltype(ext::properties(ext::device_image_scope))> tally;
void run(sycl::queue &q, double x) {
    show<class A>(q, [=](int id) { tally = id * x; return id; });
    show<class B>(q, [](int) { return tally + 0; });
}
END
expect_error "variable 'tally' in conflict.o lives in one image" conflict.o
