#!/usr/bin/env bash
# find_package(syclink): the launcher for a target, and a device link as a build step.
# shellcheck source=tests/lib.sh
. "$(dirname "$0")/../../lib.sh"
# The clock of a file system moves in ticks.
touch_after() { touch "$2" && [ "$2" -nt "$1" ]; }
need_dpcpp
cmake --install "$build" --prefix "$work/our prefix" >/dev/null
mkdir source
cp "$root"/examples/dpcpp/*.cpp source
cat >source/CMakeLists.txt <<'END'
cmake_minimum_required(VERSION 3.21)
project(user LANGUAGES CXX)
find_package(syclink 0.1 REQUIRED)

add_library(kernels OBJECT k.cpp)
target_compile_options(kernels PRIVATE -fsycl -fsycl-device-only)
add_custom_command(OUTPUT made.bc COMMAND cp ${CMAKE_SOURCE_DIR}/b.bc made.bc DEPENDS b.bc)
syclink_link(device OUTPUT images/app.img INPUTS kernels made.bc c.bc OPTIONS -L ${CMAKE_SOURCE_DIR} -l:twice.bc)
END
for generator in Ninja 'Unix Makefiles'; do
    rm -rf out
    cd source
    { echo "#include \"$root/examples/native/kernel.hpp\"" && kernel A 'twice(id)'; } >k.cpp
    kernel B id | sycl b
    kernel C id | sycl c
    sycl twice <<<'int twice(int x) { return 2 * x; }'
    cd ..
    cmake -S source -B out -G "$generator" -DCMAKE_CXX_COMPILER=clang++ "-DCMAKE_PREFIX_PATH=$work/our prefix" >log
    # expect_links COUNT
    expect_links() {
        cmake --build out >log || fail "$(cat log)"
        expect_equal "$(grep -c 'Linking device code' log || true)" "$1"
    }
    expect_links 1
    expect_equal "$(images_of out/images/app.img)" 'A B C'
    expect_links 0
    (cd source && sycl twice <<<'int twice(int x) { return 3 * x; }')
    expect_links 1
    expect_run out/images/app.img _ZTS1A '0 3 6 9'
    for input in k.cpp b.bc c.bc; do
        touch built
        eventually touch_after built "source/$input"
        expect_links 1
    done
    expect_links 0
done

cat >source/CMakeLists.txt <<'END'
cmake_minimum_required(VERSION 3.21)
project(user LANGUAGES CXX)
find_package(syclink REQUIRED)
link_libraries(${CMAKE_SOURCE_DIR}/k.o -fsycl)
file(WRITE empty.cpp "")
foreach(name plain exact grouped native)
    add_executable(${name} empty.cpp)
endforeach()
syclink_enable(exact)
syclink_enable(grouped MODE incremental)
target_compile_options(native PRIVATE -fsycl)
set_property(TARGET native PROPERTY CXX_COMPILER_LAUNCHER env SYCLINK_COMPILES=pass)
syclink_enable(native MODE native COMPILES overlap)
END
dpcpp_compile k.o <<'END'
#include "common.hpp"
int main() { sycl::queue q; show<class A>(q, [](int id) { return id; }); }
END
mv k.o source
syclink stats --zero >/dev/null
cmake -S source -B launched -G Ninja -DCMAKE_CXX_COMPILER=icpx "-DCMAKE_PREFIX_PATH=$work/our prefix" >log
cmake --build launched >log
expect_equal "$(($(counter link_misses) + $(counter link_hits)))" 3
expect_counts groups_built=2 compiles_run=1 passthrough=0
cmp launched/plain launched/exact
expect_equal "$(run_dpcpp launched/grouped)" '0 1 2 3'
expect_equal "$(run_dpcpp launched/native)" '0 1 2 3'
