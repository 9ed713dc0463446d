/* Describes IR as a set of forms: short texts that name what LLVM's SPIR-V back end has to lower,
 * such as "sext i8 to i32", "llvm.ctpop.vNi16" or "undef struct in a variable of p1".
 *
 * Types are spelled as in the names of LLVM's intrinsics: i32, f16, p1 for a pointer into address
 * space 1, and vNf32 for a vector of any length. */
#pragma once

#include "base/map.h"
#include "daemon/engine/ir.h"

/* Start one with forms_start. */
typedef struct {
    Arena *arena;
    Strings found; /* each once, in the order of the IR */
    Map texts;
    Map visited; /* by address: each type with its class, and each global */
} Forms;

Forms forms_start(Arena *arena);
/* Adds the forms of an instruction, with those of the constants and variables that it uses. */
void forms_add_instruction(Forms *forms, LLVMValueRef instruction);
/* Adds the forms of a variable, an alias or a function's signature. */
void forms_add_global(Forms *forms, LLVMValueRef global);
