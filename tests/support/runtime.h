/* Just enough of a SYCL runtime to run kernels on an OpenCL CPU device. Any failure exits. */
#pragma once

#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif

/* SPIR-V, or a binary from opencl-aot. The bytes must stay. */
void runtime_add_image(const void *data, size_t size);
/* Runs four work items over four zeroed ints, and prints "NAME: a b c d". The kernel takes the
 * pointer: as an argument, or for a SYCL kernel (_ZTS...) as its closure. */
void runtime_run(const char *name);

#ifdef __cplusplus
}
#endif
