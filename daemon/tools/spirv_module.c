#include "daemon/tools/spirv_module.h"

#include "base/magic.h"

enum { WORD = sizeof(uint32_t), HEADER_WORDS = 5 };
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

static uint32_t word_at(Bytes words, size_t index)
{
    uint32_t word;
    memcpy(&word, words.data + index * WORD, WORD);
    return word;
}

static void take_declaration(Bytes instruction, Arena *arena, SpirvHead *head)
{
    const size_t name_offset = (size_t)3 * WORD;
    uint32_t opcode = word_at(instruction, 0) & 0xffff;
    if (opcode == OP_CAPABILITY && instruction.size > WORD)
        head->has_vector_code |= word_at(instruction, 1) == CAPABILITY_VECTOR_COMPUTE;
    if (opcode == OP_ENTRY_POINT && instruction.size > name_offset) {
        const char *name = instruction.data + name_offset;
        vec_push(arena, &head->kernels,
                 arena_copy(arena, name, strnlen(name, instruction.size - name_offset)));
    }
}

bool spirv_read_head(Bytes module, Arena *arena, SpirvHead *head)
{
    *head = (SpirvHead){ 0 };
    if (!bytes_start_with(module, SPIRV_MAGIC) || module.size % WORD)
        return false;
    for (size_t at = HEADER_WORDS; at < module.size / WORD;) {
        uint32_t first = word_at(module, at);
        size_t length = first >> 16;
        Bytes instruction;
        if (!length || !bytes_slice(module, at * WORD, length * WORD, &instruction))
            return false;
        if ((first & 0xffff) == OP_FUNCTION)
            break;
        take_declaration(instruction, arena, head);
        at += length;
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
