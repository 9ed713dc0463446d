/* LLVM tells types and private variables of one name apart by a number (class.anon.7, .str.12),
 * which it counts through the whole file, and Intel's compiler names a lambda's type by its place
 * in a function. The names reach the SPIR-V, so a new kernel would change the bytes of the pieces
 * after it, and they would be compiled again. Here such names are counted anew within the image.
 * Nothing refers to them: SPIR-V goes by ids.
 *
 * Functions and whatever has linkage keep their names, because a driver looks those up. */
#include "daemon/graph/spirv_names.h"

#include "base/map.h"
#include "base/spirv.h"

#include <ctype.h>

/* As a key; empty if the instruction is too short. */
static Bytes id_at(const SpirvInstruction *instruction, size_t position)
{
    if (position >= instruction->size)
        return bytes_of("");
    return (Bytes){ (const char *)&instruction->words[position], sizeof(uint32_t) };
}

static Map ids_to_rename(Arena *arena, const SpirvModule *module)
{
    Map ids = { .arena = arena };
    vec_each (instruction, &module->instructions) {
        if (instruction->opcode == SpvOpTypeStruct)
            map_set(&ids, id_at(instruction, 1), instruction);
        else if (instruction->opcode == SpvOpVariable)
            map_set(&ids, id_at(instruction, 2), instruction);
    }
    vec_each (instruction, &module->instructions)
        if (instruction->opcode == SpvOpDecorate
            && spirv_word(instruction, 2) == SpvDecorationLinkageAttributes)
            map_set(&ids, id_at(instruction, 1), NULL);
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
    const char *stem = without_numbers(arena, spirv_text(arena, naming, 2));
    size_t *count = map_get(uses, stem);
    if (count)
        return text_format(arena, "%s.%zu", stem, ++*count);
    map_put(uses, stem, arena_new(arena, size_t));
    return stem;
}

static Bytes renumber(Arena *arena, Bytes binary)
{
    SpirvModule module;
    if (!spirv_parse(arena, binary, SPIRV_DECLARATIONS, &module))
        return binary;
    Map ids = ids_to_rename(arena, &module), uses = { .arena = arena };
    vec_each (naming, &module.instructions) {
        if (naming->opcode != SpvOpName || naming->size < 2 || !map_find(&ids, id_at(naming, 1)))
            continue;
        uint32_t id = naming->words[1];
        *naming = spirv_text_instruction(arena, SpvOpName, 1, new_name(&uses, naming));
        naming->words[1] = id;
        if (naming->size > UINT16_MAX)
            return binary;
    }
    return spirv_encode(arena, &module);
}

Bytes spirv_renumber_names(Arena *arena, Bytes module)
{
    LOCAL_ARENA(local);
    Bytes result = renumber(local, module);
    return (Bytes){ arena_copy(arena, result.data, result.size), result.size };
}
