#include "daemon/targets/spirv_module.h"

#include "base/codec.h"
#include "base/magic.h"

enum { HEADER_WORDS = 5 };
enum {
    OP_MEMORY_MODEL = 14,
    OP_ENTRY_POINT = 15,
    OP_CAPABILITY = 17,
    OP_TYPE_VOID = 19,
    OP_TYPE_FUNCTION = 33,
    OP_FUNCTION = 54,
    OP_FUNCTION_END = 56,
    OP_LABEL = 248,
    OP_RETURN = 253,
};
enum { CAPABILITY_ADDRESSES = 4, CAPABILITY_KERNEL = 6, CAPABILITY_VECTOR_COMPUTE = 5617 };

bool spirv_parse(Bytes module, Arena *arena, SpirvModule *parsed)
{
    Reader in = { .rest = module };
    *parsed = (SpirvModule){ .header = get_raw(&in, (size_t)HEADER_WORDS * SPIRV_WORD) };
    while (in.rest.size && !in.failed) {
        Reader next = in;
        SpirvInstruction instruction = { .opcode = get_u16(&next) };
        size_t size = (size_t)get_u16(&next) * SPIRV_WORD;
        if (!size)
            return false;
        if (instruction.opcode == OP_FUNCTION)
            break;
        instruction.operands = get_raw(&next, size - SPIRV_WORD);
        instruction.whole = (Bytes){ in.rest.data, size };
        vec_push(arena, &parsed->declarations, instruction);
        in = next;
    }
    parsed->functions = in.rest;
    return !in.failed && bytes_start_with(module, SPIRV_MAGIC) && module.size % SPIRV_WORD == 0;
}

Bytes spirv_operand(const SpirvInstruction *instruction, size_t position)
{
    Bytes word = bytes_of("");
    bytes_slice(instruction->operands, position * SPIRV_WORD, SPIRV_WORD, &word);
    return word;
}

uint32_t spirv_number(const SpirvInstruction *instruction, size_t position)
{
    Reader in = { .rest = spirv_operand(instruction, position) };
    return get_u32(&in);
}

const char *spirv_text(Arena *arena, const SpirvInstruction *instruction, size_t position)
{
    Bytes first = spirv_operand(instruction, position);
    if (!first.size)
        return "";
    size_t room = instruction->operands.size - position * SPIRV_WORD;
    return arena_copy(arena, first.data, strnlen(first.data, room));
}

bool spirv_read_head(Bytes module, Arena *arena, SpirvHead *head)
{
    LOCAL_ARENA(local);
    SpirvModule parsed;
    *head = (SpirvHead){ 0 };
    if (!spirv_parse(module, local, &parsed))
        return false;
    vec_each (instruction, &parsed.declarations) {
        if (instruction->opcode == OP_CAPABILITY)
            head->has_vector_code |= spirv_number(instruction, 0) == CAPABILITY_VECTOR_COMPUTE;
        if (instruction->opcode == OP_ENTRY_POINT)
            vec_push(arena, &head->kernels, spirv_text(arena, instruction, 2));
    }
    return true;
}

Bytes spirv_tiny_module(void)
{
    enum { KERNEL = 1, VOID, SIGNATURE, BODY, ID_BOUND };
    enum { VERSION_1_0 = 0x10000, PHYSICAL_64 = 2, OPENCL = 2, MODEL_KERNEL = 6 };
    /* clang-format off */
    static const uint32_t words[] = {
        0x07230203, VERSION_1_0, 0, ID_BOUND, 0,
        2 << 16 | OP_CAPABILITY, CAPABILITY_ADDRESSES,
        2 << 16 | OP_CAPABILITY, CAPABILITY_KERNEL,
        3 << 16 | OP_MEMORY_MODEL, PHYSICAL_64, OPENCL,
        5 << 16 | OP_ENTRY_POINT, MODEL_KERNEL, KERNEL, 't' | 'i' << 8 | 'n' << 16 | 'y' << 24, 0,
        2 << 16 | OP_TYPE_VOID, VOID,
        3 << 16 | OP_TYPE_FUNCTION, SIGNATURE, VOID,
        5 << 16 | OP_FUNCTION, VOID, KERNEL, 0, SIGNATURE,
        2 << 16 | OP_LABEL, BODY,
        1 << 16 | OP_RETURN,
        1 << 16 | OP_FUNCTION_END,
    };
    /* clang-format on */
    _Static_assert(sizeof words % 8 != 0, "padding after the module must show");
    return (Bytes){ (const char *)words, sizeof words };
}
