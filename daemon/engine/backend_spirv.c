#include "daemon/engine/backend_row.h"
#include "daemon/engine/spirv_allocas.h"
#include "daemon/engine/spirv_check.h"
#include "daemon/engine/spirv_floats.h"
#include "daemon/engine/spirv_loops.h"
#include "daemon/engine/spirv_prepare.h"
#include "daemon/engine/spirv_printf.h"
#include "daemon/engine/spirv_registers.h"
#include "daemon/engine/stderr_capture.h"
#include "daemon/engine/tested_forms.h"

#include <llvm-c/Support.h>

static bool configure(Image *image, Error *err)
{
    const ImageRecipe *recipe = image->recipe;
    Strings args = strings_of(image->arena, "syclink-engine");
    if (recipe->debug_info && strstr(recipe->extensions, DEBUG_INFO_EXTENSION))
        vec_push(image->arena, &args, "--spv-emit-nonsemantic-debug-info");
    /* LLVM does not know the first two, which spirv_floats.c and spirv_loops.c write. */
    static const char *const ours[] = { FAST_MATH_EXTENSION, LOOP_CONTROLS_EXTENSION,
                                        PRINTF_EXTENSION, NULL };
    Strings all = text_split(image->arena, recipe->extensions, ",");
    Strings for_llvm = strings_of(image->arena, PRINTF_EXTENSION);
    vec_each (extension, &all)
        if (!text_matches_any(*extension, ours))
            vec_push(image->arena, &for_llvm, *extension);
    vec_push(
        image->arena, &args,
        text_format(image->arena, "--spirv-ext=%s", strings_join(image->arena, &for_llvm, ",")));
    LLVMParseCommandLineOptions((int)args.count, args.items, NULL);
    /* LLVM only prints that it does not know an extension, and goes on without any. */
    const char *complaint = stderr_capture_take(image->arena);
    if (!*complaint)
        return true;
    const char *cause = strstr(complaint, "option: ");
    return fail(err, ERR_INPUT, "--spirv-ext: %s", cause ? cause + strlen("option: ") : complaint);
}

static bool prepare(Image *image, Error *err)
{
    spirv_prepare(image);
    return tested_forms_check(image, err);
}

/* Only an extension beyond the default ones can bring a capability that the validator lacks. */
static bool report_unvalidated(Image *image, Error *err)
{
    static const char reason[] = "the built-in validator is too old to check an image";
    if (image->recipe->has_fallback)
        return image_refuse(image, reason, err);
    buffer_printf(&image->ir->warnings, "syclink: warning: %s\n", reason);
    return true;
}

static bool finish(Image *image, Bytes *code, Error *err)
{
    SpirvModule module;
    if (!spirv_parse(image->arena, *code, SPIRV_WHOLE, &module))
        return fail(err, ERR_INPUT, "LLVM's back end wrote malformed SPIR-V for it");
    spirv_spell_out_zeros(image->arena, &module);
    spirv_floats_repair(image, &module);
    spirv_loops_mark(image->arena, &module);
    spirv_mark_register_sizes(image, &module);
    if (!spirv_allocas_finish(image, &module, err) || !spirv_printf_finish(image, &module, err)
        || (image->is_for_translator && !spirv_refuse_unlowered_builtins(&module, err)))
        return false;
    *code = spirv_encode(image->arena, &module);
    if (!spirv_validate(*code, &image->report.unvalidated, err))
        return false;
    return !image->report.unvalidated || report_unvalidated(image, err);
}

/* The driver optimises SPIR-V itself, and a higher level only doubles the back end's time. */
const Backend spirv_backend = { LLVMObjectFile, LLVMCodeGenLevelNone, configure, prepare, finish };
