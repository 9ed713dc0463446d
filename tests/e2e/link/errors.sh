#!/usr/bin/env bash
# Bad input gets status 1, the names of files and symbols, and no output.
# shellcheck source=tests/lib.sh
. "$(dirname "$0")/../../lib.sh"
small_program
expect_error 'cannot read absent.bc: No such file' b.bc absent.bc
expect_error "undefined device function 'twice(int)'" a.bc
expect_in errors "used by kernel 'A' in a.bc"
cp twice.bc again.bc
expect_error "duplicate device symbol 'twice(int)'" a.bc twice.bc again.bc
expect_in errors again.bc
expect_error "unknown option '--frobnicate'" b.bc --frobnicate
expect_error "'-arch' needs a value" b.bc -arch
expect_error "cannot be 'half'" b.bc --module-split-mode=half
expect_error "triple 'z80'" b.bc -triple=z80
expect_error 'no input files'
expect_error 'cannot find the library -lnone' b.bc -L. -lnone
expect_error 'cannot find the library none.bc' b.bc --device-libs=none.bc
expect_error "undefined device symbol 'none'" b.bc -u none

opencl narrow --target=spirv32 <<<'kernel void k(global int *p) { *p = 1; }'
expect_error 'narrow.bc is for spirv32' b.bc narrow.bc
expect_error 'b.bc is for spirv64' b.bc -triple=spirv32
clang -x c -emit-llvm -c - -o host.bc <<<'int x;'
expect_error 'host.bc is for x86_64' host.bc
clang -x c -c - -o host.o <<<'int x;'
expect_error 'no input holds device code' host.o

llvm-ar rc whole.a a.bc twice.bc
head -c 600 b.bc >short.bc
head -c 1500 whole.a >short.a
head -c 200 host.o >short.o
echo 'define nonsense' >bad.ll
touch empty.bc
mkdir folder
mkfifo pipe
for bad in short.bc short.a short.o bad.ll empty.bc folder pipe; do
    expect_error "$bad" b.bc "$bad"
done

echo old >kept.img
expect_status 1 syclink link a.bc -o kept.img
expect_equal "$(cat kept.img)" old
expect_status 1 syclink link b.bc -o absent/app.img
expect_in errors 'cannot write absent/app.img'
expect_silent find . -name '.syclink*'
expect_counts passthrough=0
