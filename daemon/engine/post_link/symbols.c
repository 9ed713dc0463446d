/* The steps that decide which symbols an image keeps, and what they are called. */
#include "daemon/engine/image_build.h"
#include "daemon/engine/post_link/steps.h"
#include "proto/engine/builtins.h"

/* A kernel that is only referred to here belongs to another image, and becomes a plain function. */
void step_entry_points(Image *image)
{
    ir_each_function (function, image->module) {
        if (!ir_is_kernel(function) || map_get(&image->is_root, ir_name(function)))
            continue;
        bool is_spirv = LLVMGetFunctionCallConv(function) == LLVMSPIRKERNELCallConv;
        LLVMSetFunctionCallConv(function, is_spirv ? LLVMSPIRFUNCCallConv : LLVMCCallConv);
    }
}

/* Only the roots stay visible. Aliases and unmet weak references, which devices lack, go away. */
void step_internalise(Image *image)
{
    Values globals = ir_globals(image->arena, image->module);
    vec_each (item, &globals) {
        LLVMValueRef global = *item;
        if (LLVMIsAGlobalAlias(global))
            LLVMReplaceAllUsesWith(global, LLVMAliasGetAliasee(global));
        else if (LLVMGetLinkage(global) == LLVMExternalWeakLinkage
                 && spirv_provides(ir_name(global)))
            LLVMSetLinkage(global, LLVMExternalLinkage);
        else if (LLVMGetLinkage(global) == LLVMExternalWeakLinkage)
            LLVMReplaceAllUsesWith(global, LLVMConstNull(LLVMTypeOf(global)));
        LLVMSetVisibility(global, LLVMDefaultVisibility);
        if (!LLVMIsDeclaration(global) && !map_get(&image->is_root, ir_name(global)))
            LLVMSetLinkage(global, LLVMInternalLinkage);
    }
}

/* Removes what the roots do not reach, and the metadata that described it. */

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

bool step_dead_code(Image *image, Error *err)
{
    return ir_run_passes(image->module, "globaldce,strip-dead-prototypes", NULL, err)
        && drop_stale_execution_modes(image, err);
}

/* The linker numbers names that clash (struct.S.0, helper.1), and those reach the SPIR-V.
 * Without them, an edit elsewhere in a file leaves an image's bytes, and so its AOT result,
 * alone. */

/* A driver that has its own version of a device library's function finds ours by name. Without
 * that, a failed assert is never reported. */
static bool is_sought_by_name(LLVMValueRef global)
{
    return text_starts_with(ir_name(global), "__devicelib_");
}

static void change_sought_linkage(Image *image, LLVMLinkage from, LLVMLinkage to)
{
    ir_each_function (function, image->module)
        if (LLVMGetLinkage(function) == from && is_sought_by_name(function))
            LLVMSetLinkage(function, to);
}

static bool drop_names(Image *image, Error *err)
{
    /* A debugger needs the names more. */
    if (image->recipe->debug_info)
        return ir_run_passes(image->module, "globaldce,strip-dead-prototypes,strip-dead-debug-info",
                             NULL, err);
    /* With this linkage a function keeps its name, and is still linked only once it is used. */
    change_sought_linkage(image, LLVMInternalLinkage, LLVMLinkOnceODRLinkage);
    if (!ir_run_passes(image->module, "strip", NULL, err))
        return false;
    /* Linking again, from the roots alone, orders everything by first use. */
    LLVMModuleRef copy;
    Bytes bitcode = ir_bitcode(image->arena, image->module);
    ir_restart(image->ir);
    if (!ir_load(image->ir, bitcode, true, &copy, err)
        || !image_import(image, copy, &image->module, err))
        return false;
    change_sought_linkage(image, LLVMLinkOnceODRLinkage, LLVMInternalLinkage);
    return true;
}

bool step_stable_names(Image *image, Error *err)
{
    if (!drop_names(image, err))
        return false;
    /* The SPIR-V back end tells functions apart by name, and mixes up those that have none. */
    Values globals = ir_globals(image->arena, image->module);
    for (size_t i = 0; i < globals.count; i++)
        if (!*ir_name(globals.items[i]))
            ir_rename(globals.items[i], text_format(image->arena, "local%zu", i));
    return true;
}
