#!/usr/bin/env bash
# The first page of the manual is true, and so is the example's preset.
# shellcheck source=tests/manual.sh
. "$(dirname "$0")/../../manual.sh"
follow_page getting-started.md

syclink stats --zero >/dev/null
cmake --preset syclink -G Ninja >log
cmake --build build >log
expect_prints build/squares 'sum of squares: 1296'
expect_counts groups_built=1
