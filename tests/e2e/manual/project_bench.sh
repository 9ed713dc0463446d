#!/usr/bin/env bash
# bench/project times a folder that it is given, and leaves its sources as they were.
# shellcheck source=tests/compiles.sh
. "$(dirname "$0")/../../compiles.sh"
# It keeps its store in the build directory.
mkdir 'my project' own-build && ln -s "$build/bin" own-build
export SYCLINK_BUILD=$PWD/own-build
printf '%s\nvoid run(int *p) { submit<class K>([=] { *p = 100; }); }\n' "$submit" | tee original >'my project/k.cpp'
bench() { "$root/bench/project" 'my project' --runs 1 --build 'icpx -fsycl -fPIC -shared -nostdlib k.cpp -o k.so' "$@"; }

bench --clean 'rm -f k.so' --kernel k.cpp 's/100/@N@/' --run 'test -s k.so' >table
expect_equal "$(grep -cE ' ms +[0-9.]+x$' table)" 3
cmp original 'my project/k.cpp'

expect_status 1 bench --kernel k.cpp 's/absent/@N@/'
expect_in errors 'changes nothing in k.cpp'
expect_status 1 bench --kernel k.cpp 's/100/@N@/' --run false
expect_in errors 'has failed'
cmp original 'my project/k.cpp'
expect_status 2 bench --kernel k.cpp
