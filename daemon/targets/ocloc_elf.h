/* The SPIR-V section of the ELF files that ocloc writes. Each function returns false for a file
 * that it does not fully understand. `model` is ocloc's output for another module, with the same
 * options and with the section. */
#pragma once

#include "base/bytes.h"

/* The model, with `spirv` in place of its own. */
bool ocloc_elf_replace_ir(Arena *arena, Bytes model, Bytes spirv, Bytes *result);
/* What ocloc would have written without -exclude_ir, given what it wrote with it. */
bool ocloc_elf_add_ir(Arena *arena, Bytes model, Bytes bare, Bytes spirv, Bytes *result);
/* The reverse. */
bool ocloc_elf_remove_ir(Arena *arena, Bytes model, Bytes full, Bytes spirv, Bytes *result);
