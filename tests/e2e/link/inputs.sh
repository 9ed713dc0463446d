#!/usr/bin/env bash
# Text IR, objects and archives give the same images as plain bitcode.
# shellcheck source=tests/lib.sh
. "$(dirname "$0")/../../lib.sh"
small_program
syclink link a.bc b.bc twice.bc -o expected.img
same() {
    syclink link "$@" -o app.img
    cmp expected.img app.img
}

llvm-dis a.bc -o a.ll
{ printf '\357\273\277' && sed 's/$/\r/' a.ll; } >'A FILE.LL'
same a.ll b.bc twice.bc
same 'A FILE.LL' b.bc twice.bc

for name in a b twice; do
    clang++ -fsycl -O2 -include "$root/examples/native/kernel.hpp" -c "$name.cpp"
done
clang -x c -c - -o host.o <<<'int main(void) { return 0; }'
same a.o host.o b.o twice.o
ld -r a.o b.o -o both.o
same both.o twice.o

mkdir first second members
kernel Unwanted 0 | sycl unwanted
cp twice.bc members/a-member-with-a-long-name.bc
echo 'not code' >README
llvm-ar rc second/libm.a unwanted.bc README members/*.bc
llvm-ar rc --format=bsd bsd.a unwanted.bc members/*.bc
llvm-ar rcT second/libthin.a unwanted.bc members/*.bc
ar rc objects.a host.o twice.o
same a.bc b.bc second/libm.a
same bsd.a a.bc b.bc
same a.bc b.bc objects.a
same a.bc b.bc -L first -Lsecond -l m
same a.bc b.bc --library-path=second -l:libthin.a

syclink link a.bc -Lsecond --whole-archive -lm --no-whole-archive bsd.a -o app.img
expect_equal "$(images_of app.img)" 'A Unwanted'
syclink link b.bc bsd.a -u _ZTS8Unwanted -o app.img
expect_equal "$(images_of app.img)" 'B Unwanted'
syclink link a.bc --device-libs=second/libm.a,unwanted.bc -o app.img
expect_equal "$(images_of app.img)" A

# A member for another target is passed over, even under --whole-archive and ahead of all else.
clang --target=spirv32 -x cl -emit-llvm -c - -o narrow.bc <<<'kernel void narrow(void) {}'
llvm-ar rc mixed.a narrow.bc twice.bc
same a.bc b.bc --whole-archive mixed.a
syclink link --whole-archive mixed.a --no-whole-archive a.bc -o app.img
expect_equal "$(images_of app.img)" A
mkdir -p folders/libm.a
same a.bc b.bc -Lfolders -Lsecond -lm

# Of an object's code for several architectures, that for the link's own is taken.
sycl thrice <<<'int twice(int x) { return 3 * x; }'
image=--image=kind=sycl,triple=spirv64-unknown-unknown
llvm-offload-binary -o several.bin "$image,arch=pvc,file=thrice.bc" "$image,arch=dg2,file=twice.bc"
# shellcheck disable=SC2016 # This is the tool's own text.
fake_tool ocloc <<<'cp image.spv "$out"'
syclink link a.bc twice.bc -arch=dg2 -o for-dg2.img
syclink link a.bc several.bin -arch=dg2 -o app.img
cmp for-dg2.img app.img
expect_error 'several.bin has code for several architectures (pvc, dg2)' a.bc several.bin

# A thin archive stays the same when a member changes, and an earlier directory shadows a later one.
cp thrice.bc members/a-member-with-a-long-name.bc
syclink link a.bc b.bc thrice.bc -o expected.img
same a.bc b.bc -Lsecond -lthin
llvm-ar rc first/libm.a thrice.bc
same a.bc b.bc -L first -Lsecond -l m
expect_run app.img _ZTS1A '0 3 6 9'
