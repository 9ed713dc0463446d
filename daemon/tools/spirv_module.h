/* The little that the daemon knows of SPIR-V. */
#pragma once

#include "base/text.h"

typedef struct {
    Strings kernels;
    bool has_vector_code; /* ESIMD, which Intel's compiler gives to another back end */
} SpirvHead;

/* Reads the declarations that a module starts with. False when it is not SPIR-V. */
bool spirv_read_head(Bytes module, Arena *arena, SpirvHead *head);

/* A module with one empty kernel. Its size is no multiple of 8, so padding after it shows. */
Bytes spirv_tiny_module(void);
