/* Reads, changes and writes SPIR-V binaries. */
#pragma once

#include "base/text.h"

#include <spirv/unified1/spirv.h>

enum { SPIRV_HEADER_WORDS = 5, SPIRV_BOUND_WORD = 3 };

typedef struct {
    uint32_t opcode;
    uint32_t *words; /* the first holds the size and the opcode */
    size_t size;
} SpirvInstruction;

typedef struct {
    const uint32_t *header;
    VEC(SpirvInstruction) instructions;
    Bytes unread; /* what follows those; it points into the binary */
} SpirvModule;

/* A module's declarations are all that comes before its first function. */
typedef enum { SPIRV_WHOLE, SPIRV_DECLARATIONS } SpirvExtent;

/* Copies what it reads. False unless that is SPIR-V's header and whole instructions. */
bool spirv_parse(Arena *arena, Bytes binary, SpirvExtent extent, SpirvModule *module);
Bytes spirv_encode(Arena *arena, const SpirvModule *module);

/* For a module that may be damaged: a word or a text that the instruction lacks is 0, or "". */
uint32_t spirv_word(const SpirvInstruction *instruction, size_t position);
const char *spirv_text(Arena *arena, const SpirvInstruction *instruction, size_t position);
bool spirv_has_capability(const SpirvModule *module, uint32_t capability);
/* The names of the entry points. What is not SPIR-V has none. */
Strings spirv_kernels(Arena *arena, Bytes binary);

/* With room for so many operands, which are 0. */
SpirvInstruction spirv_instruction(Arena *arena, uint32_t opcode, size_t operand_count);
/* The same, with a text after those operands. */
SpirvInstruction spirv_text_instruction(Arena *arena, uint32_t opcode, size_t operand_count,
                                        const char *text);
void spirv_insert(Arena *arena, SpirvModule *module, size_t position, SpirvInstruction instruction);
/* Adds an extension and its capability, neither of which the module may have yet. */
void spirv_declare(Arena *arena, SpirvModule *module, const char *extension, uint32_t capability);

/* A module with one empty kernel. Its size is no multiple of 8, so padding after it shows. */
Bytes spirv_tiny_module(void);
