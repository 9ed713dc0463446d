#!/usr/bin/env bash
# Each recipe works as it is written, and its program runs.
# shellcheck source=tests/manual.sh
. "$(dirname "$0")/../../manual.sh"
need_toolchain mpich
export CCACHE_DIR=$work/ccache PATH=$PATH:$TOOLCHAIN/mpich/bin
follow_page recipes.md

g++ main.o -L. -lsquares -Wl,--allow-shlib-undefined -o with-library
for program in build/squares meson-build/squares squares-mpi first second with-library; do
    expect_equal "$(LD_LIBRARY_PATH+=:$PWD:$TOOLCHAIN/mpich/lib "./$program")" 'sum of squares: 140'
done
