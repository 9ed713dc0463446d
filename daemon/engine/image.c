#include "daemon/engine/image.h"

Values image_kernels(const Image *image)
{
    Values kernels = { 0 };
    ir_each_function (function, image->module)
        if (ir_is_kernel(function) && !LLVMIsDeclaration(function))
            vec_push(image->arena, &kernels, function);
    return kernels;
}
