#include "daemon/engine/spirv_check.h"

#include "base/codec.h"

#include <spirv-tools/libspirv.h>

enum {
    HEADER_WORDS = 5,
    BOUND_WORD = 3,
    OP_TYPE_INT = 21,
    OP_CONSTANT = 43,
    OP_CONSTANT_NULL = 46
};

Bytes spirv_spell_out_zeros(Arena *arena, Bytes module)
{
    const uint32_t *words = arena_copy(arena, module.data, module.size);
    size_t count = module.size / sizeof *words;
    if (count < HEADER_WORDS)
        return module;
    uint32_t bound = words[BOUND_WORD], *integer_width = arena_array(arena, uint32_t, bound);
    Buffer out = { .arena = arena };
    buffer_add(&out, words, HEADER_WORDS * sizeof *words);
    for (size_t at = HEADER_WORDS, size; at < count; at += size) {
        const uint32_t *instruction = words + at;
        uint32_t opcode = instruction[0] & 0xFFFF;
        size = instruction[0] >> 16;
        if (!size || size > count - at)
            return module;
        bool has_type = size >= 3 && instruction[1] < bound;
        if (opcode == OP_TYPE_INT && has_type)
            integer_width[instruction[1]] = instruction[2];
        if (opcode != OP_CONSTANT_NULL || !has_type || !integer_width[instruction[1]]) {
            buffer_add(&out, instruction, size * sizeof *words);
            continue;
        }
        uint32_t literal_words = (integer_width[instruction[1]] + 31) / 32;
        put_u32(&out, (3 + literal_words) << 16 | OP_CONSTANT);
        put_u32(&out, instruction[1]);
        put_u32(&out, instruction[2]);
        for (uint32_t i = 0; i < literal_words; i++)
            put_u32(&out, 0);
    }
    return buffer_bytes(&out);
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

/* The validator has one code for these and for real faults, so only its words tell them apart. */
static bool is_beyond_validator(Bytes module, const char *finding)
{
    static const char pointers[] = "SPV_INTEL_function_pointers";
    return strstr(finding, "Invalid capability operand")
        || (strstr(finding, "Invalid use of function")
            && memmem(module.data, module.size, pointers, sizeof pointers));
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
    *unvalidated = !valid && is_beyond_validator(module, message);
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
    if (!strstr(complaint, "extension") && !strstr(complaint, "indirect calls"))
        return "";
    return "\n  --spirv-ext=+NAME allows an extension; function pointers need "
           "SPV_INTEL_function_pointers";
}
