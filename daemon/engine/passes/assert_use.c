/* The kernels that can reach an assert, after which the runtime may have to look for a failure. */
#include "daemon/engine/passes/passes.h"

bool pass_assert_use(Image *image, Error *err)
{
    (void)err;
    LLVMValueRef failure = LLVMGetNamedFunction(image->module, "__devicelib_assert_fail");
    if (!failure)
        return true;
    Map reaches = { .arena = image->arena };
    Values found = { 0 };
    vec_push(image->arena, &found, failure);
    bool is_called_indirectly = false;
    for (size_t next = 0; next < found.count; next++) {
        Values users = ir_users(image->arena, found.items[next]);
        vec_each (user, &users) {
            if (!LLVMIsACallInst(*user) || LLVMGetCalledValue(*user) != found.items[next]) {
                is_called_indirectly = true;
                continue;
            }
            LLVMValueRef caller = LLVMGetBasicBlockParent(LLVMGetInstructionParent(*user));
            const char *address = text_format(image->arena, "%p", (void *)caller);
            if (!map_get(&reaches, address))
                vec_push(image->arena, &found, caller);
            map_put(&reaches, address, caller);
        }
    }
    Values kernels = image_kernels(image);
    vec_each (kernel, &kernels)
        if (is_called_indirectly
            || map_get(&reaches, text_format(image->arena, "%p", (void *)*kernel)))
            properties_add_number(&image->properties, SET_ASSERT_USED, ir_name(*kernel), 1);
    return true;
}
