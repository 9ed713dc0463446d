/* Drives LLVM's SPIR-V back end, and then repairs and checks what it wrote. */
#include "daemon/engine/backend.h"
#include "daemon/engine/spirv_prepare.h"
#include "daemon/engine/tested_forms.h"

#include "base/text.h"
#include "daemon/engine/sycl.h"
#include <llvm-c/Support.h>
#include <spirv-tools/libspirv.h>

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

/* Intel's compiler counts in threads: the fewer share a core, the more registers each has. NULL for
 * a kernel that leaves the default. */
static const char *request_of(Arena *arena, LLVMValueRef kernel)
{
    enum { AUTOMATIC, SMALL, LARGE };
    static const char *const requests[] = { [AUTOMATIC] = "num-thread-per-eu 0",
                                            [SMALL] = "num-thread-per-eu 8",
                                            [LARGE] = "num-thread-per-eu 4" };
    Numbers mode = sycl_numbers(arena, kernel, "RegisterAllocMode");
    return mode.count && mode.items[0] < COUNT_OF(requests) ? requests[mode.items[0]] : NULL;
}

static bool declares_type(const SpirvInstruction *instruction)
{
    return instruction->opcode >= SpvOpTypeVoid && instruction->opcode <= SpvOpTypeForwardPointer;
}

/* Marks each kernel that asks for a size of register file. The image's properties say it too, but
 * only to the runtime, so an AOT compiler would not know. */
static void mark_register_sizes(const Image *image, SpirvModule *module)
{
    Arena *arena = image->arena;
    VEC(SpirvInstruction) marks = { 0 };
    /* Entry points come before decorations, and those end where the types start. */
    size_t position = 0;
    for (; position < module->instructions.count; position++) {
        const SpirvInstruction *instruction = &module->instructions.items[position];
        if (declares_type(instruction))
            break;
        if (instruction->opcode != SpvOpEntryPoint)
            continue;
        uint32_t id = instruction->words[2];
        const char *name = (const char *)&instruction->words[3];
        LLVMValueRef kernel = LLVMGetNamedFunction(image->module, name);
        const char *request = kernel ? request_of(arena, kernel) : NULL;
        if (!request)
            continue;
        SpirvInstruction mark = spirv_text_instruction(arena, SpvOpDecorate, 2, request);
        mark.words[1] = id;
        mark.words[2] = SpvDecorationUserSemantic;
        vec_push(arena, &marks, mark);
    }
    vec_each (mark, &marks)
        spirv_insert(arena, module, position, *mark);
}

/* Rewrites each integer OpConstantNull as OpConstant 0. Older validators and drivers refuse the
 * former as a struct index, and all refuse it in debug info. */
static void spell_out_zeros(Arena *arena, SpirvModule *module)
{
    uint32_t bound = module->header[SPIRV_BOUND_WORD];
    uint32_t *integer_width = arena_array(arena, uint32_t, bound);
    vec_each (instruction, &module->instructions) {
        const uint32_t *words = instruction->words;
        if (instruction->size < 3 || words[1] >= bound)
            continue;
        if (instruction->opcode == SpvOpTypeInt)
            integer_width[words[1]] = words[2];
        if (instruction->opcode != SpvOpConstantNull || !integer_width[words[1]])
            continue;
        uint32_t literal_words = (integer_width[words[1]] + 31) / 32;
        *instruction = spirv_instruction(arena, SpvOpConstant, 2 + literal_words);
        instruction->words[1] = words[1];
        instruction->words[2] = words[2];
    }
}

/* The back end takes a `__spirv_` function that it does not know for an ordinary import, which no
 * driver need supply. */
static bool refuse_unlowered_builtins(const SpirvModule *module, Error *err)
{
    vec_each (instruction, &module->instructions) {
        const uint32_t *words = instruction->words;
        if (instruction->opcode != SpvOpDecorate || words[2] != SpvDecorationLinkageAttributes
            || words[instruction->size - 1] != SpvLinkageTypeImport)
            continue;
        /* Built-in variables are imports by design. */
        const char *name = (const char *)&words[3];
        if (strstr(name, "__spirv_") && !text_starts_with(name, "__spirv_BuiltIn"))
            return fail(err, ERR_INPUT, "LLVM's back end cannot lower the built-in '%.200s'", name);
    }
    return true;
}

/* Old validators refuse debug info that current ones accept. Under a name that they do not know,
 * they pass over it and still check the code. */
static const uint32_t *with_debug_info_disguised(Arena *arena, Bytes module)
{
    static const char name[] = "NonSemantic.Shader.DebugInfo.100";
    void *copy = arena_copy(arena, module.data, module.size);
    char *found = memmem(copy, module.size, name, sizeof name);
    if (found)
        found[strlen("NonSemantic.")] = 'X';
    return copy;
}

/* The back end sometimes writes invalid SPIR-V silently, so every image is checked. One that uses
 * something newer than the validator passes, with *unvalidated set. */
static bool validate(Bytes module, protobuf_c_boolean *unvalidated, Error *err)
{
    LOCAL_ARENA(arena);
    spv_context context = spvContextCreate(SPV_ENV_UNIVERSAL_1_6);
    spv_diagnostic finding = NULL;
    bool valid = spvValidateBinary(context, with_debug_info_disguised(arena, module),
                                   module.size / sizeof(uint32_t), &finding)
              == SPV_SUCCESS;
    const char *message = finding ? finding->error : "no reason given";
    /* The validator has one code for this and for real faults, so only its words tell. */
    *unvalidated = !valid && strstr(message, "Invalid capability operand");
    bool ok = valid || *unvalidated;
    if (!ok)
        error_set(err, ERR_INPUT, "LLVM's back end wrote invalid SPIR-V for it: %.*s",
                  (int)strcspn(message, "\n"), message);
    spvDiagnosticDestroy(finding);
    spvContextDestroy(context);
    return ok;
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
    spell_out_zeros(image->arena, &module);
    spirv_floats_repair(image, &module);
    spirv_loops_mark(image->arena, &module);
    mark_register_sizes(image, &module);
    if (!spirv_allocas_finish(image, &module, err) || !spirv_printf_finish(image, &module, err)
        || (image->is_for_translator && !refuse_unlowered_builtins(&module, err)))
        return false;
    *code = spirv_encode(image->arena, &module);
    if (!validate(*code, &image->report.unvalidated, err))
        return false;
    return !image->report.unvalidated || report_unvalidated(image, err);
}

/* A higher level doubles the back end's time, and the driver optimises SPIR-V anyway. */
const Backend spirv_backend = { LLVMObjectFile, LLVMCodeGenLevelNone, configure, prepare, finish };
