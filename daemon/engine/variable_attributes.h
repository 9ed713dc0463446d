/* The string attributes of global variables, which LLVM's C API cannot read. */
#pragma once

#include "daemon/engine/ir.h"

typedef struct {
    LLVMValueRef variable;
    Strings attributes; /* each "name=value", where the value may be empty */
} VariableAttributes;

typedef VEC(VariableAttributes) AllVariableAttributes;

/* Those variables that have any. DPC++ acts on them only where a variable is mutable or decorated,
 * so a module without such a variable gives none. */
AllVariableAttributes variable_attributes(Arena *arena, LLVMModuleRef module);
/* Its value, or NULL. */
const char *variable_attribute(const VariableAttributes *of, const char *name);
