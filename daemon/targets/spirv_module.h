/* The little that the daemon knows of SPIR-V. */
#pragma once

#include "base/text.h"

enum { SPIRV_WORD = 4 };

typedef struct {
    uint16_t opcode;
    Bytes whole, operands;
} SpirvInstruction;

/* The three parts follow each other, and point into the module. */
typedef struct {
    Bytes header;
    VEC(SpirvInstruction) declarations;
    Bytes functions;
} SpirvModule;

/* False when it is not SPIR-V. */
bool spirv_parse(Bytes module, Arena *arena, SpirvModule *parsed);
/* An operand as its word, as a number, or as the start of a string. One that is missing is empty,
 * or 0. */
Bytes spirv_operand(const SpirvInstruction *instruction, size_t position);
uint32_t spirv_number(const SpirvInstruction *instruction, size_t position);
const char *spirv_text(Arena *arena, const SpirvInstruction *instruction, size_t position);

typedef struct {
    Strings kernels;
    bool has_vector_code; /* ESIMD, which Intel's compiler gives to another back end */
} SpirvHead;

/* Reads the declarations that a module starts with. False when it is not SPIR-V. */
bool spirv_read_head(Bytes module, Arena *arena, SpirvHead *head);

/* A module with one empty kernel. Its size is no multiple of 8, so padding after it shows. */
Bytes spirv_tiny_module(void);
