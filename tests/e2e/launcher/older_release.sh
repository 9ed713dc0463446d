#!/usr/bin/env bash
# DPC++ 2024.2 has other job lists, and keeps its device libraries in bundled objects.
# shellcheck source=tests/builds.sh
. "$(dirname "$0")/../../builds.sh"
need_toolchain dpcpp-2024
DPCPP_ROOT=$TOOLCHAIN/dpcpp-2024
PATH=$DPCPP_ROOT/bin:$PATH
icpx --version >version
expect_in version 2024.2

expect_cached_by_image 1 -O2 '-fsycl-targets=spir64,spir64_x86_64' -fsycl-device-code-split=per_source

write_library
ar rc libcallee.a callee.o
same_as_plain -shared -nostdlib one.o two.o libcallee.a
SYCLINK_MODE=incremental syclink icpx -fsycl "${link[@]}" -o grouped
expect_counts groups_built=2 passthrough=0
expect_same_kernels grouped plain
SYCLINK_MODE=native syclink icpx -fsycl "${link[@]}" -o native
expect_only_engine
expect_same_kernels native plain
