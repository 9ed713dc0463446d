/* run-cubin CUBIN KERNEL: runs eight threads over eight floats, and prints them. The CUDA driver is
 * loaded at run time, so this builds without the toolkit. */
#include <dlfcn.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

enum { THREADS = 8 };

static void *driver;

static void *entry(const char *name)
{
    void *function = driver ? dlsym(driver, name) : NULL;
    if (!function) {
        fprintf(stderr, "run-cubin: no CUDA driver with %s\n", name);
        exit(1);
    }
    return function;
}

static void check(int status, const char *name)
{
    if (status) {
        fprintf(stderr, "run-cubin: %s failed (%d)\n", name, status);
        exit(1);
    }
}

#define CUDA(name, types, ...) check(((int(*) types)entry(name))(__VA_ARGS__), name)

int main(int argc, char **argv)
{
    if (argc != 3)
        return 2;
    driver = dlopen("libcuda.so.1", RTLD_NOW);
    void *context, *module, *kernel;
    uint64_t memory;
    float data[THREADS];
    void *arguments[] = { &memory };
    CUDA("cuInit", (unsigned), 0);
    CUDA("cuDevicePrimaryCtxRetain", (void **, int), &context, 0);
    CUDA("cuCtxSetCurrent", (void *), context);
    CUDA("cuModuleLoad", (void **, const char *), &module, argv[1]);
    CUDA("cuModuleGetFunction", (void **, void *, const char *), &kernel, module, argv[2]);
    CUDA("cuMemAlloc_v2", (uint64_t *, size_t), &memory, sizeof data);
    CUDA("cuLaunchKernel", (void *, int, int, int, int, int, int, int, void *, void **, void **),
         kernel, 2, 1, 1, THREADS / 2, 1, 1, 0, NULL, arguments, NULL);
    CUDA("cuMemcpyDtoH_v2", (void *, uint64_t, size_t), data, memory, sizeof data);
    for (int i = 0; i < THREADS; i++)
        printf("%.2f%c", data[i], i + 1 < THREADS ? ' ' : '\n');
    return 0;
}
