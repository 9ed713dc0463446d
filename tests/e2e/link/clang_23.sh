#!/usr/bin/env bash
# LLVM 23: its clang compiles the example and finds the shim, and its own reader takes our container.
# shellcheck source=tests/lib.sh
. "$(dirname "$0")/../../lib.sh"
llvm23=$TOOLCHAIN/clang-23
[ -x "$llvm23/bin/clang-23" ] || skip "needs clang 23: install micromamba and rerun"

version_of() { od -An -j4 -N4 -tu4 "$1" | xargs; }

# read_with_llvm FILE: lists its entries, and fills ./read.
read_with_llvm() {
    rm -rf read && mkdir read
    llvm-container "$llvm23/lib/libLLVM-23.so" "$1" read
}

# A full installation has a linker of its own beside clang, and prefers that to one on PATH.
mkdir -p installed/bin
cp "$llvm23/bin/clang-23" installed/bin/clang++
ln -s "$llvm23/lib" installed/lib
ln -s /bin/false installed/bin/clang-sycl-linker
clang23=$PWD/installed/bin/clang++

for name in fill offset twice; do
    "$clang23" -fsycl -fsycl-device-only -O2 -Wall -Werror -c "$root/examples/native/$name.cpp" -o "$name.o"
done
"$clang23" -fsycl -fsycl-host-only -Wall -Werror -fsyntax-only "$root/examples/native/fill.cpp"
inputs=(fill.o offset.o twice.o)

# As clang-linker-wrapper runs it.
device_link=(--no-default-config --target=spirv64-unknown-unknown --sycl-link
    -Xlinker -triple=spirv64-unknown-unknown -Xlinker -arch=)
PATH=$shims:$PATH expect_status 1 "$clang23" "${device_link[@]}" "${inputs[@]}" -o app.img
export COMPILER_PATH=$shims
"$clang23" "${device_link[@]}" "${inputs[@]}" -o app.img
expect_equal "$(read_with_llvm app.img)" \
    "image=6 offload=8 triple=spirv64-unknown-unknown arch= _ZTS4Fill _ZTS7Squares
image=6 offload=8 triple=spirv64-unknown-unknown arch= _ZTS6Offset"
expect_run app.img _ZTS4Fill '0 2 4 6'
cmp extracted/image0.spv read/image0
cmp extracted/image1.spv read/image1
expect_equal "$(syclink inspect read/rewritten)" "$(syclink inspect app.img)"

# shellcheck disable=SC2016 # This is the tool's own text.
fake_tool ocloc <<<'cp image.spv "$out"'
syclink link "${inputs[@]}" --output-format=container-v2 -arch=generic,dg2 -o both.img
expect_equal "$(read_with_llvm both.img | cut -d' ' -f1,4 | xargs)" \
    'image=6 arch=generic image=6 arch=generic image=1 arch=dg2 image=1 arch=dg2'

# The calling clang decides, whatever wrote the inputs, and even from behind a script.
kernel B 'id + 10' | sycl b
mv b.bc old.o
mkdir scripts
printf '#!/bin/bash\n"%s" "$@" || exit\n' "$shims/clang-sycl-linker" >scripts/clang-sycl-linker
chmod +x scripts/clang-sycl-linker
COMPILER_PATH=$PWD/scripts "$clang23" "${device_link[@]}" old.o -o app.img
expect_equal "$(version_of app.img)" 2
clang++-22 "${device_link[@]}" offset.o -o app.img
expect_equal "$(version_of app.img)" 1
"$clang23" "${device_link[@]}" -Xlinker --output-format=container offset.o -o app.img
expect_equal "$(version_of app.img)" 1

# With no clang above it, the shim goes by its inputs. The command keeps its default.
"$shims/clang-sycl-linker" old.o offset.o -o app.img
expect_equal "$(version_of app.img)" 2
"$shims/clang-sycl-linker" old.o -o app.img
expect_equal "$(version_of app.img)" 1
syclink link offset.o -o app.img
expect_equal "$(version_of app.img)" 1

# Its debug info needs an engine that is as new.
"$clang23" -fsycl -fsycl-device-only -g -c "$root/examples/native/offset.cpp" -o debug.bc
if [[ $(grep '^LLVM_MAJOR:' "$build/CMakeCache.txt") != *=22 ]]; then
    syclink link debug.bc -o app.img
    validate app.img
    expect_in extracted/image0.spv offset.cpp
    exit 0
fi
expect_error 'debug.bc: its bitcode is too new: LLVM 23.1.3 wrote it, and syclink has LLVM 22.' debug.bc
expect_not_in errors damaged
head -c 1000 debug.bc >short.bc
expect_error 'short.bc: its bitcode is damaged' short.bc
