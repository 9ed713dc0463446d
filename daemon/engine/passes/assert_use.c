/* The kernels that can reach an assert, after which the runtime may have to look for a failure. */
#include "daemon/engine/passes/passes.h"

bool pass_assert_use(Image *image, Error *err)
{
    (void)err;
    LLVMValueRef failure = LLVMGetNamedFunction(image->module, "__devicelib_assert_fail");
    if (!failure)
        return true;
    Values functions = { 0 };
    vec_push(image->arena, &functions, failure);
    Values kernels = image_kernels_reaching(image, &functions);
    vec_each (kernel, &kernels)
        properties_add_number(&image->properties, SET_ASSERT_USED, ir_name(*kernel), 1);
    return true;
}
