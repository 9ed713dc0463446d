/* Removes what the roots do not reach, and the metadata that described it. */
#include "daemon/engine/passes/passes.h"

#define EXECUTION_MODES "spirv.ExecutionMode"

static bool describes_kernel(Arena *arena, LLVMValueRef node)
{
    Values operands = ir_node_operands(arena, node);
    return operands.count && operands.items[0] && ir_is_kernel(operands.items[0]);
}

/* The back end crashes on the execution mode of a dropped kernel. The C API cannot remove an entry
 * of named metadata, so the list is edited as text. */
static bool drop_stale_execution_modes(Image *image, Error *err)
{
    Arena *arena = image->arena;
    Values modes = ir_named_metadata(arena, image->module, EXECUTION_MODES);
    bool all_live = true;
    vec_each (mode, &modes)
        all_live &= describes_kernel(arena, *mode);
    if (all_live)
        return true;
    const char *text = ir_text(arena, image->module);
    const char *list = strchr(strstr(text, "\n!" EXECUTION_MODES " = "), '{') + 1;
    const char *end = strchr(list, '}');
    Strings all = text_split(arena, arena_copy(arena, list, (size_t)(end - list)), ", "),
            live = { 0 };
    for (size_t i = 0; i < all.count; i++)
        if (describes_kernel(arena, modes.items[i]))
            vec_push(arena, &live, all.items[i]);
    text = text_format(arena, "%.*s%s%s", (int)(list - text), text,
                       strings_join(arena, &live, ", "), end);
    ir_restart(image->ir);
    return ir_load(image->ir, bytes_of(text), false, &image->module, err);
}

bool pass_dead_code(Image *image, Error *err)
{
    return ir_run_passes(image->module, "globaldce,strip-dead-prototypes", NULL, err)
        && drop_stale_execution_modes(image, err);
}
