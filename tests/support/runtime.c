#include "tests/support/runtime.h"

#define CL_TARGET_OPENCL_VERSION 300
#include <CL/cl.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { IMAGE_LIMIT = 64, ITEMS = 4 };

static struct {
    const unsigned char *data;
    size_t size;
    cl_program program;
} images[IMAGE_LIMIT];
static size_t image_count;
static cl_device_id device;
static cl_context context;

static void check(cl_int status, const char *what)
{
    if (status != CL_SUCCESS) {
        fprintf(stderr, "runtime: %s failed (%d)\n", what, status);
        exit(1);
    }
}

void runtime_add_image(const void *data, size_t size)
{
    check(image_count == IMAGE_LIMIT, "adding an image");
    images[image_count].data = data;
    images[image_count++].size = size;
}

static void open_device(void)
{
    cl_platform_id platforms[8];
    cl_uint count = 0;
    check(clGetPlatformIDs(8, platforms, &count), "finding a platform");
    cl_int status = CL_DEVICE_NOT_FOUND;
    for (cl_uint i = 0; i < count && status != CL_SUCCESS; i++)
        status = clGetDeviceIDs(platforms[i], CL_DEVICE_TYPE_CPU, 1, &device, NULL);
    check(status, "finding a CPU device");
    context = clCreateContext(NULL, 1, &device, NULL, NULL, &status);
    check(status, "creating a context");
}

static cl_program build(const unsigned char *data, size_t size)
{
    cl_int status;
    cl_program program =
        memcmp(data, "\x03\x02\x23\x07", 4) == 0
            ? clCreateProgramWithIL(context, data, size, &status)
            : clCreateProgramWithBinary(context, 1, &device, &size, &data, NULL, &status);
    check(status, "loading an image");
    status = clBuildProgram(program, 1, &device, "", NULL, NULL);
    static char log[1 << 16];
    if (status != CL_SUCCESS
        && clGetProgramBuildInfo(program, device, CL_PROGRAM_BUILD_LOG, sizeof log, log, NULL)
               == CL_SUCCESS)
        fputs(log, stderr);
    check(status, "building an image");
    return program;
}

static cl_kernel find_kernel(const char *name)
{
    cl_kernel found = NULL;
    for (size_t i = 0; i < image_count; i++) {
        if (!images[i].program)
            images[i].program = build(images[i].data, images[i].size);
        cl_kernel kernel = clCreateKernel(images[i].program, name, NULL);
        check(kernel && found, "finding the kernel in only one image");
        found = kernel ? kernel : found;
    }
    check(!found, name);
    return found;
}

void runtime_run(const char *name)
{
    if (!context)
        open_device();
    cl_kernel kernel = find_kernel(name);
    int *data = clSVMAlloc(context, CL_MEM_READ_WRITE | CL_MEM_SVM_FINE_GRAIN_BUFFER,
                           ITEMS * sizeof *data, 0);
    check(!data, "allocating");
    memset(data, 0, ITEMS * sizeof *data);
    check(strncmp(name, "_ZTS", 4) == 0
              ? clSetKernelArg(kernel, 0, sizeof(int *), (const void *)&data)
              : clSetKernelArgSVMPointer(kernel, 0, data),
          "setting the argument");
    cl_command_queue queue = clCreateCommandQueueWithProperties(context, device, NULL, NULL);
    size_t items = ITEMS, required[3];
    check(clGetKernelWorkGroupInfo(kernel, device, CL_KERNEL_COMPILE_WORK_GROUP_SIZE,
                                   sizeof required, required, NULL),
          "asking for the work-group size");
    const size_t *group = required[0] ? required : NULL;
    check(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &items, group, 0, NULL, NULL),
          "launching");
    check(clFinish(queue), "running");
    printf("%s: %d %d %d %d\n", name, data[0], data[1], data[2], data[3]);
}

/* What clang-linker-wrapper 22 registers at start-up. */
typedef struct {
    uint16_t version;
    uint8_t kind, format;
    const char *target, *compile_options, *link_options;
    const unsigned char *start, *end;
    const void *entries[2], *properties[2];
} WrappedImage;

typedef struct {
    uint16_t version, count;
    const WrappedImage *images;
} Descriptor;

void register_library(const Descriptor *descriptor) __asm__("__sycl_register_lib");
void unregister_library(const Descriptor *descriptor) __asm__("__sycl_unregister_lib");

void register_library(const Descriptor *descriptor)
{
    for (const WrappedImage *image = descriptor->images;
         image < descriptor->images + descriptor->count; image++)
        runtime_add_image(image->start, (size_t)(image->end - image->start));
}

void unregister_library(const Descriptor *descriptor)
{
    (void)descriptor;
}
