/* Reads and adds to a SPIR-V binary, for what LLVM's back end cannot be asked to write. */
#pragma once

#include "base/bytes.h"
#include "base/vec.h"

#include <stdint.h>

enum { SPIRV_HEADER_WORDS = 5, SPIRV_BOUND_WORD = 3 };

typedef struct {
    uint32_t opcode;
    uint32_t *words; /* the first holds the size and the opcode */
    size_t size;
} SpirvInstruction;

typedef struct {
    const uint32_t *header;
    VEC(SpirvInstruction) instructions;
} SpirvModule;

/* Works on a copy. Returns false if the bytes are not a header and whole instructions. */
bool spirv_parse(Arena *arena, Bytes binary, SpirvModule *module);
Bytes spirv_encode(Arena *arena, const SpirvModule *module);
/* With room for so many operands, which are 0. */
SpirvInstruction spirv_instruction(Arena *arena, uint32_t opcode, size_t operand_count);
/* The same, with a text after those operands. */
SpirvInstruction spirv_text_instruction(Arena *arena, uint32_t opcode, size_t operand_count,
                                        const char *text);
void spirv_insert(Arena *arena, SpirvModule *module, size_t position, SpirvInstruction instruction);
/* Adds an extension and its capability, neither of which the module may have yet. */
void spirv_declare(Arena *arena, SpirvModule *module, const char *extension, uint32_t capability);
