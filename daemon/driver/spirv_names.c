/* LLVM tells types and private variables of one name apart by a number (class.anon.7, .str.12),
 * which it counts through the whole file. The names reach the SPIR-V, so a new kernel would change
 * the bytes of the pieces after it, and they would be compiled again. Here such names are counted
 * anew within the image. Nothing refers to them: SPIR-V goes by ids.
 *
 * Functions and whatever has linkage keep their names, because a driver looks those up. */
#include "daemon/driver/spirv_names.h"

#include "base/codec.h"
#include "base/magic.h"
#include "base/map.h"

#include <ctype.h>

enum {
    WORD = 4,
    HEADER_SIZE = 5 * WORD,
    OP_NAME = 5,
    OP_TYPE_STRUCT = 30,
    OP_FUNCTION = 54,
    OP_VARIABLE = 59,
    OP_DECORATE = 71,
    DECORATION_LINKAGE = 41,
};

typedef struct {
    uint16_t opcode;
    Bytes whole, operands;
} Instruction;

typedef VEC(Instruction) Instructions;

/* Those before the first function. `in` is left there. */
static Instructions read_head(Arena *arena, Reader *in)
{
    Instructions head = { 0 };
    while (in->rest.size && !in->failed) {
        Reader next = *in;
        Instruction instruction = { .opcode = get_u16(&next) };
        size_t size = (size_t)get_u16(&next) * WORD;
        if (instruction.opcode == OP_FUNCTION)
            break;
        instruction.operands = get_raw(&next, size - WORD);
        instruction.whole = (Bytes){ in->rest.data, size };
        vec_push(arena, &head, instruction);
        *in = next;
    }
    return head;
}

/* Empty if there is no such operand. */
static Bytes operand(const Instruction *instruction, size_t position)
{
    Bytes word = bytes_of("");
    bytes_slice(instruction->operands, position * WORD, WORD, &word);
    return word;
}

static bool gives_linkage(const Instruction *instruction)
{
    Reader decoration = { .rest = operand(instruction, 1) };
    return instruction->opcode == OP_DECORATE && get_u32(&decoration) == DECORATION_LINKAGE;
}

static Map ids_to_rename(Arena *arena, const Instructions *head)
{
    Map ids = { .arena = arena };
    vec_each (instruction, head) {
        if (instruction->opcode == OP_TYPE_STRUCT)
            map_set(&ids, operand(instruction, 0), instruction);
        else if (instruction->opcode == OP_VARIABLE)
            map_set(&ids, operand(instruction, 1), instruction);
    }
    vec_each (instruction, head)
        if (gives_linkage(instruction))
            map_set(&ids, operand(instruction, 0), NULL);
    return ids;
}

static const char *without_numbers(Arena *arena, const char *name)
{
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
static const char *new_name(Map *uses, const Instruction *naming)
{
    Arena *arena = uses->arena;
    const char *old = arena_copy(arena, naming->operands.data + WORD, naming->operands.size - WORD);
    const char *stem = without_numbers(arena, old);
    size_t *count = map_get(uses, stem);
    if (count)
        return text_format(arena, "%s.%zu", stem, ++*count);
    map_put(uses, stem, arena_new(arena, size_t));
    return stem;
}

static bool put_name(Buffer *out, Bytes id, const char *name)
{
    size_t words = 2 + strlen(name) / WORD + 1;
    put_u16(out, OP_NAME);
    put_u16(out, (uint16_t)words);
    buffer_add(out, id.data, id.size);
    buffer_add(out, name, strlen(name) + 1);
    buffer_align(out, WORD);
    return words <= UINT16_MAX;
}

static Bytes renumber(Arena *arena, Bytes module)
{
    Reader in = { .rest = module };
    Bytes header = get_raw(&in, HEADER_SIZE);
    Instructions head = read_head(arena, &in);
    if (in.failed || !bytes_start_with(module, SPIRV_MAGIC))
        return module;
    Map ids = ids_to_rename(arena, &head), uses = { .arena = arena };
    Buffer out = { .arena = arena };
    buffer_add(&out, header.data, header.size);
    vec_each (instruction, &head) {
        Bytes id = operand(instruction, 0);
        if (instruction->opcode != OP_NAME || !id.size || !map_find(&ids, id))
            buffer_add(&out, instruction->whole.data, instruction->whole.size);
        else if (!put_name(&out, id, new_name(&uses, instruction)))
            return module;
    }
    buffer_add(&out, in.rest.data, in.rest.size);
    return buffer_bytes(&out);
}

Bytes spirv_renumber_names(Arena *arena, Bytes module)
{
    LOCAL_ARENA(local);
    Bytes result = renumber(local, module);
    return (Bytes){ arena_copy(arena, result.data, result.size), result.size };
}
