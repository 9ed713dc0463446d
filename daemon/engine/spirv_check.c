#include "daemon/engine/spirv_check.h"

#include "base/text.h"

#include <spirv-tools/libspirv.h>

void spirv_spell_out_zeros(Arena *arena, SpirvModule *module)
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

bool spirv_refuse_unlowered_builtins(const SpirvModule *module, Error *err)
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

bool spirv_validate(Bytes module, bool *unvalidated, Error *err)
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

/* LLVM reports a missing extension only as text. Nothing but this advice depends on its words. */
const char *spirv_advice(const char *complaint)
{
    return strstr(complaint, "extension") ? "\n  --spirv-ext=+NAME allows an extension" : "";
}
