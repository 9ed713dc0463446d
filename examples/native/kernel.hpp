// The least that clang 22 needs to compile SYCL kernels, which it does without any headers.
#pragma once

unsigned long __spirv_BuiltInGlobalInvocationId(int dimension);

inline int global_id()
{
#ifdef __SYCL_DEVICE_ONLY__
    return static_cast<int>(__spirv_BuiltInGlobalInvocationId(0));
#else
    return 0;
#endif
}

// The kernel is named after `Name`, and its one argument is the closure.
template <class Name, class Body> [[clang::sycl_kernel_entry_point(Name)]] void launch(Body body)
{
    body();
}

[[clang::sycl_external]] int twice(int value);
