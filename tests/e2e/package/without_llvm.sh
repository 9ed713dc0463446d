#!/usr/bin/env bash
# Built without LLVM, the launcher still caches, and the rest says why it cannot.
# shellcheck source=tests/launcher.sh
. "$(dirname "$0")/../../launcher.sh"
cmake -S "$root" -B out -G Ninja -DSYCLINK_ENGINE=OFF -DLLVM_CONFIG=/nowhere -DSYCLINK_WERROR=ON \
    -DCMAKE_BUILD_TYPE=None >log 2>&1 || fail "$(cat log)"
cmake --build out >log || fail "$(cat log)"
cmake --install out --prefix prefix >log
expect_no_match -iE 'libLLVM|llvm-22|SPIRV-Tools' out/build.ninja
expect_absent prefix/libexec/syclink/shims/clang-sycl-linker
PATH=$PWD/prefix/bin:$PATH

write_program
cold_warm_edited main.o second.o callee.o
expect_prints ./app
syclink doctor >findings
expect_in findings 'built without LLVM'

SYCLINK_MODE=incremental same_as_plain main.o second.o callee.o
syclink explain >explanation
expect_in explanation 'Linked in exact mode: this syclink was built without LLVM'
expect_error 'built without LLVM' main.o
