/* The compiler removes unused kernel arguments, and the runtime must know which not to pass. */
#include "daemon/engine/passes/passes.h"
#include "daemon/engine/sycl.h"

bool pass_omitted_arguments(Image *image, Error *err)
{
    (void)err;
    Values kernels = image_kernels(image);
    vec_each (kernel, &kernels) {
        Numbers omitted = sycl_numbers(image->arena, *kernel, "sycl_kernel_omit_args");
        size_t size = (omitted.count + 7) / 8;
        unsigned char *mask = arena_alloc(image->arena, 1, size);
        for (size_t i = 0; i < omitted.count; i++)
            mask[i / 8] |= (unsigned char)((omitted.items[i] != 0) << (i % 8));
        if (omitted.count)
            properties_add_bits(&image->properties, SET_OMITTED_ARGUMENTS, ir_name(*kernel),
                                (Bytes){ (const char *)mask, size }, omitted.count);
    }
    return true;
}
