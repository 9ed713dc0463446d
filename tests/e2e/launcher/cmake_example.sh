#!/usr/bin/env bash
# The example project, as its page says to build it.
# shellcheck source=tests/launcher.sh
. "$(dirname "$0")/../../launcher.sh"
cmake -S "$root/examples/dpcpp" -B out -G Ninja -DCMAKE_CXX_COMPILER=icpx -DCMAKE_CXX_LINKER_LAUNCHER=syclink >log
cmake --build out >log
expect_prints out/squares 'sum of squares: 140'
rm out/squares
syclink stats --zero >/dev/null
cmake --build out >log
expect_counts link_hits=1

cmake -S "$root/examples/dpcpp" --preset syclink -B out >log
cmake --build out >log
expect_prints out/squares 'sum of squares: 140'
expect_counts groups_built=1
