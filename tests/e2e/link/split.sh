#!/usr/bin/env bash
# Splitting follows sycl-module-id, and drops the metadata of kernels that went elsewhere.
# shellcheck source=tests/lib.sh
. "$(dirname "$0")/../../lib.sh"
cat >linked.ll <<'END'
target triple = "spirv64-unknown-unknown"
define spir_kernel void @a(ptr addrspace(1) %p) #0 {
  store i32 1, ptr addrspace(1) %p
  ret void
}
define spir_kernel void @b(ptr addrspace(1) %p) #1 {
  store i32 2, ptr addrspace(1) %p
  ret void
}
@other_name = alias void (ptr addrspace(1)), ptr @helper
define spir_func void @helper(ptr addrspace(1) %p) {
  store i32 3, ptr addrspace(1) %p
  ret void
}
define spir_kernel void @c(ptr addrspace(1) %p) #0 {
  call spir_func void @other_name(ptr addrspace(1) %p)
  ret void
}
attributes #0 = { "sycl-module-id"="one.cpp" }
attributes #1 = { "sycl-module-id"="two.cpp" }
!spirv.ExecutionMode = !{!0, !1}
!0 = !{ptr @a, i32 17, i32 1, i32 1, i32 1}
!1 = !{ptr @c, i32 17, i32 2, i32 1, i32 1}
END
split() {
    syclink link linked.ll "${@:2}" -o app.img
    expect_equal "$(images_of app.img)" "$1"
    validate app.img
}
split 'a,c b'
split 'a,c b' --module-split-mode=source
split 'a,b,c' -module-split-mode=none
split 'a b c' --module-split-mode=kernel
expect_equal "$(images_of extracted/image1.spv)" b
spirv-dis extracted/image2.spv >text
expect_equal "$(grep -o 'LocalSize.*' text)" 'LocalSize 2 1 1'
expect_run app.img b '2 0 0 0'
