#!/usr/bin/env bash
# Ordinary kernels need no flags; other extensions are allowed by name; images are checked.
# shellcheck source=tests/lib.sh
. "$(dirname "$0")/../../lib.sh"
opencl ordinary <<'END'
float __attribute__((overloadable)) __spirv_AtomicFAddEXT(global float *, int, int, float);
kernel void k(global int *p) {
    __spirv_AtomicFAddEXT((global float *)p, 1, 0, 0.5f);
    if (get_global_id(0) == 0)
        printf("hello %d\n", 42);
}
END
syclink link ordinary.bc -o app.img
expect_run app.img k '1073741824 0 0 0'
run-image extracted/* -- k >printed
expect_in printed 'hello 42'
expect_error SPV_EXT_shader_atomic_float_add ordinary.bc --spirv-ext=-SPV_EXT_shader_atomic_float_add
expect_error SPV_NO_such_thing ordinary.bc --spirv-ext=+SPV_NO_such_thing
expect_error 'most images invalid' ordinary.bc --spirv-ext=all

cat >pointer.ll <<'END'
target triple = "spirv64-unknown-unknown"
define spir_kernel void @k(ptr addrspace(1) %p) {
  %f = load ptr, ptr addrspace(1) %p
  call spir_func void %f()
  ret void
}
END
expect_error "'call through a function pointer'" pointer.ll --spirv-ext=+SPV_INTEL_function_pointers

# The built-in validator predates this capability, but the current one accepts the image.
cat >new.ll <<'END'
target triple = "spirv64-unknown-unknown"
define spir_kernel void @k(ptr addrspace(1) %p) {
  %x = load float, ptr addrspace(1) %p
  %y = fadd fast float %x, 1.0
  store float %y, ptr addrspace(1) %p
  ret void
}
END
expect_counts unvalidated=0
expect_status 0 syclink link new.ll --spirv-ext=+SPV_KHR_float_controls2 -o app.img
expect_in errors 'warning: the built-in validator is too old'
expect_counts unvalidated=1
validate app.img

# The back end accepts this call with too few arguments without a word.
cat >caller.ll <<'END'
target triple = "spirv64-unknown-unknown"
define spir_func i32 @f(i32 %a, i32 %b) noinline {
  %sum = add i32 %a, %b
  ret i32 %sum
}
define spir_kernel void @k(ptr addrspace(1) %p) {
  %x = call spir_func i32 @f(i32 1)
  store i32 %x, ptr addrspace(1) %p
  ret void
}
END
expect_error 'invalid SPIR-V' caller.ll
expect_in errors caller.ll
