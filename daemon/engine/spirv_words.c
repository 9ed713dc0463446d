#include "daemon/engine/spirv_words.h"

bool spirv_parse(Arena *arena, Bytes binary, SpirvModule *module)
{
    uint32_t *words = (uint32_t *)arena_copy(arena, binary.data, binary.size);
    size_t count = binary.size / sizeof *words;
    *module = (SpirvModule){ .header = words };
    for (size_t at = SPIRV_HEADER_WORDS, size; at < count; at += size) {
        size = words[at] >> 16;
        if (!size || size > count - at)
            return false;
        vec_push(arena, &module->instructions,
                 (SpirvInstruction){ words[at] & 0xFFFF, words + at, size });
    }
    return count >= SPIRV_HEADER_WORDS;
}

Bytes spirv_encode(Arena *arena, const SpirvModule *module)
{
    Buffer out = { .arena = arena };
    buffer_add(&out, module->header, SPIRV_HEADER_WORDS * sizeof(uint32_t));
    vec_each (instruction, &module->instructions)
        buffer_add(&out, instruction->words, instruction->size * sizeof(uint32_t));
    return buffer_bytes(&out);
}

SpirvInstruction spirv_instruction(Arena *arena, uint32_t opcode, size_t operand_count)
{
    size_t size = 1 + operand_count;
    uint32_t *words = arena_array(arena, uint32_t, size);
    words[0] = (uint32_t)size << 16 | opcode;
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
    enum { OP_EXTENSION = 10, OP_CAPABILITY = 17 };
    SpirvInstruction declaration = spirv_instruction(arena, OP_CAPABILITY, 1);
    declaration.words[1] = capability;
    size_t end = 0;
    while (module->instructions.items[end].opcode == OP_CAPABILITY)
        end++;
    spirv_insert(arena, module, end, spirv_text_instruction(arena, OP_EXTENSION, 0, extension));
    spirv_insert(arena, module, end, declaration);
}
