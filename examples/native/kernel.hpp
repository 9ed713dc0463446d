// The least that clang 22 and 23 need to compile SYCL kernels, which they do without any headers.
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

// From clang 23 on, the host calls this in place of an entry point's body, and a SYCL runtime
// starts the kernel here. These examples are only compiled and linked, so there is nothing to
// start.
template <class Name, class Body> void sycl_kernel_launch(const char * /*kernel*/, Body)
{
}

// The kernel is named after `Name`, and its one argument is the closure.
template <class Name, class Body> [[clang::sycl_kernel_entry_point(Name)]] void launch(Body body)
{
    body();
}

[[clang::sycl_external]] int twice(int value);
