#!/usr/bin/env bash
# Every command of the manual runs, and prints what its page shows.
# shellcheck source=tests/manual.sh
. "$(dirname "$0")/../../manual.sh"
need_toolchain mpich
export PATH=$PATH:$TOOLCHAIN/mpich/bin CCACHE_DIR=$work/ccache
# The test of a clone runs the README's.
expect_no_match '^```\(sh\|bash\)' "$root"/docs/*.md

follow_page docs/manual.md
expect_equal "$(LD_LIBRARY_PATH+=:$TOOLCHAIN/mpich/lib ./squares-mpi)" 'sum of squares: 156'
follow_page README.md

# The benchmark keeps its store in the build directory.
mkdir -p "$work"/{home,own-build} && ln -s "$root" "$work/home/syclink" && ln -s "$build/bin" "$work/own-build"
HOME=$work/home SYCLINK_BUILD=$work/own-build SYCLINK_TOOLCHAIN=$TOOLCHAIN follow_page docs/performance.md

# The manual's other ways in.
rm -r build
syclink stats --zero >/dev/null
cmake --preset syclink -G Ninja >log
cmake --build build >log
expect_prints build/squares 'sum of squares: 156'
expect_counts groups_built=1 compile_misses=2
expect_in <(syclink inspect build/libkernels.a) 'mode: incremental'

CXX='syclink ccache icpx' meson setup meson-build >log
meson compile -C meson-build >log
expect_prints meson-build/squares 'sum of squares: 156'
expect_in <(syclink explain) meson-build/squares
