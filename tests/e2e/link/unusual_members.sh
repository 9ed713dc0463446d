#!/usr/bin/env bash
# Device code in an archive member is linked, or refused by name; it is never passed over.
# shellcheck source=tests/lib.sh
. "$(dirname "$0")/../../lib.sh"
small_program

# in_archives MEMBER COMMAND...: runs the command on an ordinary and a thin archive of the member.
in_archives() {
    local kind
    for kind in S ST; do
        rm -f lib.a
        llvm-ar "rc$kind" --format=gnu lib.a "$1"
        "${@:2}" lib.a
    done
}
has_both_kernels() {
    syclink link a.bc twice.bc --whole-archive "$1" -o app.img
    expect_equal "$(images_of app.img)" 'A B'
}
# expect_refused MEMBER TEXT
expect_refused() { in_archives "$1" expect_error "lib.a($1): $2" a.bc twice.bc; }

clang -x c -flto -c - -o host.bc <<<'int host(void) { return 1; }'
bundle=(clang-offload-bundler -type=bc '-targets=host-x86_64-unknown-linux-gnu,hip-spirv64-unknown-unknown-'
    -input=host.bc -input=b.bc)
"${bundle[@]}" -output=bundle.o
in_archives bundle.o has_both_kernels
has_both_kernels bundle.o
llvm-dis b.bc -o text.o
in_archives text.o has_both_kernels

# Members of one name are not variants of each other.
mkdir one two
clang++ -fsycl -O2 -include "$root/examples/native/kernel.hpp" -c twice.cpp -o one/same.o
cp b.bc two/same.o
llvm-ar qcS same.a one/same.o two/same.o
syclink link a.bc --whole-archive same.a -o app.img
expect_equal "$(images_of app.img)" 'A B'

"${bundle[@]}" -compress -output=compressed.o
expect_refused compressed.o 'it is a compressed bundle'
expect_error 'compressed.o: it is a compressed bundle' a.bc twice.bc compressed.o
clang++ -fsycl -flto -O2 -include "$root/examples/native/kernel.hpp" -c b.cpp -o lto.o
expect_refused lto.o 'it is host bitcode with device code inside'
syclink link b.bc --output-format=spirv -o b.spv
expect_refused b.spv 'it is SPIR-V'
clang --target=x86_64-windows-msvc -x c -c - -o coff.o <<<'__attribute__((section(".llvm.offloading"))) char code[] = "x";'
expect_refused coff.o 'it holds device code in an unknown format'
llvm-ar rcS inner.a b.bc
llvm-ar rcS outer.a inner.a
expect_error 'outer.a(inner.a): it is an archive inside an archive' a.bc twice.bc outer.a
head -c 100 bundle.o >short.o
in_archives short.o expect_error 'the bundle is damaged' a.bc twice.bc

# What is no device code stays harmless.
echo 'not code' >README
: >empty
for member in README empty host.bc; do in_archives "$member" syclink link a.bc twice.bc -o app.img; done
