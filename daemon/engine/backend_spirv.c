#include "daemon/engine/backend_row.h"
#include "daemon/engine/spirv_check.h"
#include "daemon/engine/spirv_floats.h"
#include "daemon/engine/spirv_prepare.h"
#include "daemon/engine/spirv_registers.h"
#include "daemon/engine/stderr_capture.h"

#include <llvm-c/Support.h>

static bool configure(Image *image, Error *err)
{
    const ImageRecipe *recipe = image->recipe;
    Strings args = strings_of(image->arena, "syclink-engine");
    if (recipe->debug_info && strstr(recipe->extensions, DEBUG_INFO_EXTENSION))
        vec_push(image->arena, &args, "--spv-emit-nonsemantic-debug-info");
    /* LLVM does not know the one that spirv_floats.c writes. */
    Strings all = text_split(image->arena, recipe->extensions, ","), for_llvm = { 0 };
    vec_each (extension, &all)
        if (!text_equal(*extension, FAST_MATH_EXTENSION))
            vec_push(image->arena, &for_llvm, *extension);
    if (for_llvm.count)
        vec_push(image->arena, &args,
                 text_format(image->arena, "--spirv-ext=%s",
                             strings_join(image->arena, &for_llvm, ",")));
    LLVMParseCommandLineOptions((int)args.count, args.items, NULL);
    /* LLVM only prints that it does not know an extension, and goes on without any. */
    const char *complaint = stderr_capture_take(image->arena);
    if (!*complaint)
        return true;
    const char *cause = strstr(complaint, "option: ");
    return fail(err, ERR_INPUT, "--spirv-ext: %s", cause ? cause + strlen("option: ") : complaint);
}

static bool finish(Image *image, Bytes *code, Error *err)
{
    SpirvModule module;
    if (!spirv_parse(image->arena, *code, &module))
        return fail(err, ERR_INPUT, "LLVM's back end wrote malformed SPIR-V for it");
    spirv_spell_out_zeros(image->arena, &module);
    spirv_floats_repair(image, &module);
    spirv_mark_register_sizes(image, &module);
    *code = spirv_encode(image->arena, &module);
    return spirv_validate(*code, &image->report.unvalidated, err);
}

/* The driver optimises SPIR-V itself, and a higher level only doubles the back end's time. */
const Backend spirv_backend = { LLVMObjectFile, LLVMCodeGenLevelNone, configure, spirv_prepare,
                                finish };
