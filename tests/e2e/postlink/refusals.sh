#!/usr/bin/env bash
# What the engine cannot lower is refused by name.
# shellcheck source=tests/postlink.sh
. "$(dirname "$0")/../../postlink.sh"
dpcpp_compile esimd.o <<'END'
#include <sycl/detail/core.hpp>
void run(sycl::queue &q, int *p) { q.single_task<class Wide>([=] [[intel::sycl_explicit_simd]] () { *p = 1; }); }
END
expect_error 'cannot lower ESIMD' esimd.o
expect_in errors 'syclink icpx'

dpcpp_compile checked.o -Xarch_device -fsanitize=address <"$root/tests/programs/postlink/plain.cpp"
expect_error 'cannot lower the address sanitizer' checked.o --allow-undefined

opencl future <<<'int __sycl_getFutureThing(void); kernel void k(global int *p) { *p = __sycl_getFutureThing(); }'
expect_error "an unknown SYCL construct ('__sycl_getFutureThing')" future.bc --allow-undefined

# marked ATTRIBUTES BODY REST: marked.ll, whose kernel `k` has those, beside a clean one.
marked() {
    cat >marked.ll <<END
target triple = "spir64-unknown-unknown"
define spir_kernel void @clean() { ret void }
define spir_kernel void @k(ptr addrspace(1) %p) $1 {
  $2
  ret void
}
!0 = !{}
${3:-}
END
}
refused() {
    marked "${@:2}"
    expect_error "cannot lower $1" marked.ll
}

marked '"sycl-optlevel"="2" !kernel_arg_name !0' 'store i8 0, ptr addrspace(1) %p, !intel-tbaa !0'
syclink link marked.ll -o app.img
refused "the attribute 'sycl-novel=7'" '"sycl-novel"="7"' ''
expect_in errors "used by kernel 'k'"
refused "the attribute 'on-parameter'" '' 'call spir_func void @f(i8 0)' \
    'define spir_func void @f(i8 "on-parameter" %x) { ret void }'
refused "the attribute 'fpbuiltin-max-error=1.0'" '' \
    'call float @llvm.fpbuiltin.sqrt.f32(float 2.0) "fpbuiltin-max-error"="1.0"' \
    'declare float @llvm.fpbuiltin.sqrt.f32(float)'
refused "the attribute 'sycl-host-pipe'" '' 'store i8 0, ptr addrspace(1) @v' \
    '@v = addrspace(1) global i8 0 "sycl-host-pipe"'
refused "the metadata 'max_work_group_size'" '!max_work_group_size !0' ''
refused "the metadata 'spirv.Decorations'" '' 'store i8 0, ptr addrspace(1) %p, !spirv.Decorations !0'
refused "the metadata 'io_pipe_id'" '' 'store i8 0, ptr addrspace(1) @v' \
    '@v = addrspace(1) global i8 0, !io_pipe_id !0'
refused "the metadata 'sycl_registered_kernels'" '' '' '!sycl_registered_kernels = !{!0}'
refused "the loop hint 'llvm.loop.ii.count'" '' $'br label %again\nagain: br label %again, !llvm.loop !1\nend:' \
    '!1 = distinct !{!1, !{!"llvm.loop.ii.count", i32 2}}'
annotate='call ptr addrspace(1) @llvm.ptr.annotation(ptr addrspace(1) %p, ptr @t, ptr @t, i32 1, ptr null)'
refused "the annotation '{6442:1}'" '' "$annotate" '@t = private constant [9 x i8] c"{6442:1}\00"'
marked '' "$annotate" '@t = private constant [5 x i8] c"mine\00"'
syclink link marked.ll --dry-run -o app.img 2>steps
sine=_Z15__spirv_ocl_sinIfET_S0_
refused "the built-in '$sine'" '' "call spir_func float @$sine(float 1.0)" "declare spir_func float @$sine(float)"

# These are no marks, but forms that no test has run.
marked '' 'call float @llvm.arithmetic.fence.f32(float 1.0)'
expect_error "not tested on the form 'llvm.arithmetic.fence.f32'" marked.ll
rounded=_Z34__spirv_ConvertFToS_Rshort_sat_rtef
marked '' "call spir_func i16 @$rounded(float 1.0)" "declare spir_func i16 @$rounded(float)"
expect_error "not tested on the form '__spirv_ConvertFToS_sat_rte'" marked.ll
expect_in errors 'syclink icpx'

# What no root reaches does not count, and upstream's code is the back end's own business.
marked '' '' 'define spir_func void @unreached() "sycl-novel" { ret void }'
syclink link marked.ll -o app.img
marked '"sycl-novel"' ''
sed -i s/spir64/spirv64/ marked.ll
syclink link marked.ll -o app.img
