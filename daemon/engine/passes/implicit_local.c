/* Where a kernel takes the dynamic local memory that the runtime adds as an argument. */
#include "daemon/engine/passes/passes.h"

bool pass_implicit_local(Image *image, Error *err)
{
    (void)err;
    static const char marker[] = "sycl-implicit-local-arg";
    Values kernels = image_kernels(image);
    vec_each (kernel, &kernels) {
        if (!ir_attribute(image->arena, *kernel, "sycl-work-group-static"))
            continue;
        uint32_t position = UINT32_MAX; /* its local memory is all static */
        for (unsigned i = 0; i < LLVMCountParams(*kernel); i++)
            if (LLVMGetStringAttributeAtIndex(*kernel, i + 1, marker, sizeof marker - 1))
                position = i;
        properties_add_number(&image->properties, SET_IMPLICIT_LOCAL, ir_name(*kernel), position);
    }
    return true;
}
