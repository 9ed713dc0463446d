/* LLVM tells types and private variables of one name apart by a number (class.anon.7, .str.12),
 * which it counts through the whole file, and Intel's compiler names a lambda's type by its place
 * in a function. The names reach the SPIR-V, so a new kernel would change the bytes of the pieces
 * after it, and they would be compiled again. Here such names are counted anew within the image.
 * Nothing refers to them: SPIR-V goes by ids.
 *
 * Functions and whatever has linkage keep their names, because a driver looks those up. */
#include "daemon/graph/spirv_names.h"

#include "base/codec.h"
#include "base/map.h"
#include "daemon/targets/spirv_module.h"

#include <ctype.h>

enum {
    OP_NAME = 5,
    OP_TYPE_STRUCT = 30,
    OP_VARIABLE = 59,
    OP_DECORATE = 71,
    DECORATION_LINKAGE = 41,
};

static Map ids_to_rename(Arena *arena, const SpirvModule *module)
{
    Map ids = { .arena = arena };
    vec_each (instruction, &module->declarations) {
        if (instruction->opcode == OP_TYPE_STRUCT)
            map_set(&ids, spirv_operand(instruction, 0), instruction);
        else if (instruction->opcode == OP_VARIABLE)
            map_set(&ids, spirv_operand(instruction, 1), instruction);
    }
    vec_each (instruction, &module->declarations)
        if (instruction->opcode == OP_DECORATE
            && spirv_number(instruction, 1) == DECORATION_LINKAGE)
            map_set(&ids, spirv_operand(instruction, 0), NULL);
    return ids;
}

static const char *without_numbers(Arena *arena, const char *name)
{
    /* In a mangled name, a lambda starts with these letters. */
    if (text_starts_with(name, "class._ZTS") && strstr(name, "Ul"))
        return "class.anon";
    size_t end = strlen(name);
    for (size_t at = end; at > 1; at--) {
        if (name[at - 1] == '.' && at < end)
            end = at - 1;
        else if (!isdigit((unsigned char)name[at - 1]))
            break;
    }
    return arena_copy(arena, name, end);
}

/* `uses` counts the names given so far, by their stems. */
static const char *new_name(Map *uses, const SpirvInstruction *naming)
{
    Arena *arena = uses->arena;
    const char *stem = without_numbers(arena, spirv_text(arena, naming, 1));
    size_t *count = map_get(uses, stem);
    if (count)
        return text_format(arena, "%s.%zu", stem, ++*count);
    map_put(uses, stem, arena_new(arena, size_t));
    return stem;
}

static bool put_name(Buffer *out, Bytes id, const char *name)
{
    size_t words = 2 + strlen(name) / SPIRV_WORD + 1;
    put_u16(out, OP_NAME);
    put_u16(out, (uint16_t)words);
    buffer_add(out, id.data, id.size);
    buffer_add(out, name, strlen(name) + 1);
    buffer_align(out, SPIRV_WORD);
    return words <= UINT16_MAX;
}

static Bytes renumber(Arena *arena, Bytes module)
{
    SpirvModule parsed;
    if (!spirv_parse(module, arena, &parsed))
        return module;
    Map ids = ids_to_rename(arena, &parsed), uses = { .arena = arena };
    Buffer out = { .arena = arena };
    buffer_add(&out, parsed.header.data, parsed.header.size);
    vec_each (instruction, &parsed.declarations) {
        Bytes id = spirv_operand(instruction, 0);
        if (instruction->opcode != OP_NAME || !id.size || !map_find(&ids, id))
            buffer_add(&out, instruction->whole.data, instruction->whole.size);
        else if (!put_name(&out, id, new_name(&uses, instruction)))
            return module;
    }
    buffer_add(&out, parsed.functions.data, parsed.functions.size);
    return buffer_bytes(&out);
}

Bytes spirv_renumber_names(Arena *arena, Bytes module)
{
    LOCAL_ARENA(local);
    Bytes result = renumber(local, module);
    return (Bytes){ arena_copy(arena, result.data, result.size), result.size };
}
