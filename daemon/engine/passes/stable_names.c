/* The linker numbers names that clash (struct.S.0, helper.1), and those reach the SPIR-V. Without
 * them, an edit elsewhere in a file leaves an image's bytes, and so its AOT result, alone. */
#include "daemon/engine/image_link.h"
#include "daemon/engine/passes/passes.h"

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

bool pass_stable_names(Image *image, Error *err)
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
