#!/usr/bin/env bash
# The path in a module id stays out of an image's key, and all that is around it stays in.
# shellcheck source=tests/lib.sh
. "$(dirname "$0")/../../lib.sh"
cat >original.ll <<'END'
target triple = "spirv64-unknown-unknown"
@table = internal addrspace(1) constant i32 7, align 4
define spir_kernel void @k(ptr addrspace(1) %p) #0 {
  %value = load i32, ptr addrspace(1) @table
  store i32 %value, ptr addrspace(1) %p
  ret void
}
attributes #0 = { "frame-pointer"="all" "sycl-module-id"="/one/k.cpp" "sycl-optlevel"="2" }
END
# after SED_COMMAND COUNT...
after() {
    sed "$1" original.ll | llvm-as -o k.bc
    syclink link k.bc -o app.img
    expect_counts "${@:2}"
    SYCLINK_DISABLE=1 syclink link k.bc -o uncached.img
    cmp uncached.img app.img
}
after '' images_built=1
for folder in a ab abc abcd "$(printf 'ü%.0s' $(seq 300))"; do after "s|/one/|/$folder/|" link_hits=1; done
for edit in 's/"all"/"none"/' 's/"2"/"0"/' 's/i32 7/i32 8/' 's/align 4/align 8/' 's/@k(/@j(/' 's/i32 %value/i32 0/'; do
    after "$edit" images_built=1
done
