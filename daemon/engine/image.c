#include "daemon/engine/image.h"

Values image_kernels(const Image *image)
{
    Values kernels = { 0 };
    ir_each_function (function, image->module)
        if (ir_is_kernel(function) && !LLVMIsDeclaration(function))
            vec_push(image->arena, &kernels, function);
    return kernels;
}

static void add_once(Arena *arena, Map *seen, Values *found, LLVMValueRef function)
{
    if (map_find_address(seen, function))
        return;
    map_set_address(seen, function, function);
    vec_push(arena, found, function);
}

Values image_kernels_reaching(const Image *image, const Values *functions)
{
    Arena *arena = image->arena;
    Map seen = { .arena = arena };
    Values found = { 0 }, kernels = image_kernels(image), reaching = { 0 };
    vec_each (function, functions)
        add_once(arena, &seen, &found, *function);
    for (size_t next = 0; next < found.count; next++) {
        Values users = ir_users(arena, found.items[next]);
        vec_each (user, &users) {
            if (!LLVMIsACallInst(*user) || LLVMGetCalledValue(*user) != found.items[next])
                return kernels;
            add_once(arena, &seen, &found,
                     LLVMGetBasicBlockParent(LLVMGetInstructionParent(*user)));
        }
    }
    vec_each (kernel, &kernels)
        if (map_find_address(&seen, *kernel))
            vec_push(arena, &reaching, *kernel);
    return reaching;
}

bool image_refuse(const Image *image, const char *reason, Error *err)
{
    return fail(err, ERR_INPUT, "%s%s", reason,
                image->is_for_translator ? "\n  " USE_THE_LAUNCHER : "");
}
