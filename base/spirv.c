#include "base/spirv.h"

#include "base/magic.h"

bool spirv_parse(Arena *arena, Bytes binary, SpirvExtent extent, SpirvModule *module)
{
    uint32_t first;
    size_t count = binary.size / sizeof first, end = SPIRV_HEADER_WORDS;
    if (!bytes_start_with(binary, SPIRV_MAGIC) || binary.size % sizeof first || count < end)
        return false;
    while (end < count) {
        memcpy(&first, binary.data + end * sizeof first, sizeof first);
        if (extent == SPIRV_DECLARATIONS && (first & SpvOpCodeMask) == SpvOpFunction)
            break;
        size_t size = first >> SpvWordCountShift;
        if (!size || size > count - end)
            return false;
        end += size;
    }
    size_t read = end * sizeof first;
    uint32_t *words = arena_copy(arena, binary.data, read);
    *module =
        (SpirvModule){ .header = words, .unread = { binary.data + read, binary.size - read } };
    for (size_t at = SPIRV_HEADER_WORDS, size; at < end; at += size) {
        size = words[at] >> SpvWordCountShift;
        vec_push(arena, &module->instructions,
                 (SpirvInstruction){ words[at] & SpvOpCodeMask, words + at, size });
    }
    return true;
}

Bytes spirv_encode(Arena *arena, const SpirvModule *module)
{
    Buffer out = { .arena = arena };
    buffer_add(&out, module->header, SPIRV_HEADER_WORDS * sizeof(uint32_t));
    vec_each (instruction, &module->instructions)
        buffer_add(&out, instruction->words, instruction->size * sizeof(uint32_t));
    buffer_add(&out, module->unread.data, module->unread.size);
    return buffer_bytes(&out);
}

uint32_t spirv_word(const SpirvInstruction *instruction, size_t position)
{
    return position < instruction->size ? instruction->words[position] : 0;
}

const char *spirv_text(Arena *arena, const SpirvInstruction *instruction, size_t position)
{
    if (position >= instruction->size)
        return "";
    return arena_copy(arena, instruction->words + position,
                      (instruction->size - position) * sizeof(uint32_t));
}

bool spirv_has_capability(const SpirvModule *module, uint32_t capability)
{
    vec_each (instruction, &module->instructions)
        if (instruction->opcode == SpvOpCapability && spirv_word(instruction, 1) == capability)
            return true;
    return false;
}

Strings spirv_kernels(Arena *arena, Bytes binary)
{
    LOCAL_ARENA(local);
    SpirvModule module;
    Strings kernels = { 0 };
    if (!spirv_parse(local, binary, SPIRV_DECLARATIONS, &module))
        return kernels;
    vec_each (instruction, &module.instructions)
        if (instruction->opcode == SpvOpEntryPoint)
            vec_push(arena, &kernels, spirv_text(arena, instruction, 3));
    return kernels;
}

SpirvInstruction spirv_instruction(Arena *arena, uint32_t opcode, size_t operand_count)
{
    size_t size = 1 + operand_count;
    uint32_t *words = arena_array(arena, uint32_t, size);
    words[0] = (uint32_t)size << SpvWordCountShift | opcode;
    return (SpirvInstruction){ opcode, words, size };
}

SpirvInstruction spirv_text_instruction(Arena *arena, uint32_t opcode, size_t operand_count,
                                        const char *text)
{
    size_t size = strlen(text) + 1, text_words = (size + 3) / sizeof(uint32_t);
    SpirvInstruction instruction = spirv_instruction(arena, opcode, operand_count + text_words);
    memcpy(instruction.words + 1 + operand_count, text, size);
    return instruction;
}

void spirv_insert(Arena *arena, SpirvModule *module, size_t position, SpirvInstruction instruction)
{
    size_t later_count = module->instructions.count - position;
    vec_push(arena, &module->instructions, instruction);
    SpirvInstruction *place = module->instructions.items + position;
    memmove(place + 1, place, later_count * sizeof *place);
    *place = instruction;
}

void spirv_declare(Arena *arena, SpirvModule *module, const char *extension, uint32_t capability)
{
    SpirvInstruction declaration = spirv_instruction(arena, SpvOpCapability, 1);
    declaration.words[1] = capability;
    size_t end = 0;
    while (module->instructions.items[end].opcode == SpvOpCapability)
        end++;
    spirv_insert(arena, module, end, spirv_text_instruction(arena, SpvOpExtension, 0, extension));
    spirv_insert(arena, module, end, declaration);
}

Bytes spirv_tiny_module(void)
{
    enum { KERNEL = 1, VOID, SIGNATURE, BODY, ID_BOUND };
    enum { VERSION_1_0 = 0x10000 };
    /* clang-format off */
    static const uint32_t words[] = {
        0x07230203, VERSION_1_0, 0, ID_BOUND, 0,
        2 << 16 | SpvOpCapability, SpvCapabilityAddresses,
        2 << 16 | SpvOpCapability, SpvCapabilityKernel,
        3 << 16 | SpvOpMemoryModel, SpvAddressingModelPhysical64, SpvMemoryModelOpenCL,
        5 << 16 | SpvOpEntryPoint, SpvExecutionModelKernel, KERNEL,
            't' | 'i' << 8 | 'n' << 16 | 'y' << 24, 0,
        2 << 16 | SpvOpTypeVoid, VOID,
        3 << 16 | SpvOpTypeFunction, SIGNATURE, VOID,
        5 << 16 | SpvOpFunction, VOID, KERNEL, 0, SIGNATURE,
        2 << 16 | SpvOpLabel, BODY,
        1 << 16 | SpvOpReturn,
        1 << 16 | SpvOpFunctionEnd,
    };
    /* clang-format on */
    _Static_assert(sizeof words % 8 != 0, "padding after the module must show");
    return (Bytes){ (const char *)words, sizeof words };
}
