#!/usr/bin/env bash
# With an image for each kernel, an edit rebuilds the kernels that it reaches, and all of those.
# shellcheck source=tests/lib.sh
. "$(dirname "$0")/../../lib.sh"
cat >k.ll <<'END'
target triple = "spirv64-unknown-unknown"
%pair = type { i32, i32 }
@table = internal addrspace(2) constant [2 x i32] [i32 11, i32 12]
define internal spir_func i32 @helper(i32 %x) #0 {
  %y = mul i32 %x, 21
  ret i32 %y
}
define spir_kernel void @a(ptr addrspace(1) %p) {
  %y = call spir_func i32 @helper(i32 31)
  store i32 %y, ptr addrspace(1) %p
  ret void
}
define spir_kernel void @b(ptr addrspace(1) %p, i64 %i) !reqd_work_group_size !0 {
  %at = getelementptr [2 x i32], ptr addrspace(2) @table, i64 0, i64 %i
  %x = load i32, ptr addrspace(2) %at
  %y = call spir_func i32 @helper(i32 %x)
  store i32 %y, ptr addrspace(1) %p
  ret void
}
define spir_kernel void @c(ptr addrspace(1) %p) {
  %at = getelementptr %pair, ptr addrspace(1) %p, i64 1, i32 1
  store i32 41, ptr addrspace(1) %at
  ret void
}
attributes #0 = { noinline }
!0 = !{i32 51, i32 1, i32 1}
END

# edit SED_SCRIPT IMAGES_BUILT
edit() {
    sed -i "$1" k.ll
    llvm-as k.ll
    mv app.img before.img
    syclink link k.bc --module-split-mode=kernel -o app.img
    expect_counts "images_built=$2"
    SYCLINK_DISABLE=1 syclink link k.bc --module-split-mode=kernel -o clean.img
    cmp clean.img app.img
    expect_different before.img app.img
}
touch app.img
edit '' 3
edit s/41/42/ 1
edit s/31/32/ 1
edit s/21/22/ 2
# A variable, a metadata node, an attribute or a type counts for the kernels that use it.
edit s/12/13/ 1
edit s/51/52/ 1
edit s/noinline/alwaysinline/ 2
edit 's/type { i32/type { i64/' 1
# New metadata before b's gives that another number.
edit '/@a(/s/ {$/ !reqd_work_group_size !{i32 2, i32 1, i32 1} {/' 1
# What belongs to no symbol counts for every kernel.
edit "\$a !opencl.ocl.version = !{!9}\n!9 = !{i32 3, i32 0}" 3

# Engines keep a large module loaded between its images.
for name in m n; do kernels_file $name 40; done
syclink link m.bc n.bc --module-split-mode=kernel -o many.img
extract many.img
mv extracted/image79.spv from-many.spv
expect_run from-many.spv _ZTS3n40 '40 41 42 43'
kernel n40 'id + 40' | sycl n
SYCLINK_DISABLE=1 syclink link n.bc --output-format=spirv -o alone.spv
cmp alone.spv from-many.spv
