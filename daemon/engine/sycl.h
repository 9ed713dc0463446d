/* How DPC++ marks SYCL constructs in IR. Summaries and post-link steps read them alike. */
#pragma once

#include "daemon/engine/ir.h"
#include "proto/engine/summary.h"

typedef VEC(uint64_t) Numbers;

/* Whether DPC++'s translator would take the module, and not LLVM's back end. */
bool sycl_is_for_translator(LLVMModuleRef module);

/* The integers of a function's metadata node; none when it has no such node. */
Numbers sycl_numbers(Arena *arena, LLVMValueRef function, const char *metadata);

/* Each as decimal text: the optional device features that the function itself uses. */
Strings sycl_aspects(Arena *arena, LLVMValueRef function);
/* Beside its aspects, what a kernel of DPC++'s demands of its whole image, as text for people and
 * for comparing. */
const char *sycl_demands(Arena *arena, LLVMValueRef function);

/* What the symbol is part of, if the engine cannot lower that; else CONSTRUCT_NONE. */
Construct sycl_unsupported(Arena *arena, LLVMValueRef global);
/* Whether the engine replaces calls of this undefined function. */
bool sycl_is_spec_constant_getter(const char *name);

/* The string attributes of a global variable, which LLVM's C API cannot read. */
typedef struct {
    LLVMValueRef variable;
    Strings attributes; /* each "name=value", where the value may be empty */
    const char *id;     /* NULL unless it is a device global, which has the next two */
    uint32_t size;
    bool lives_in_image; /* otherwise it holds a pointer that the runtime sets in every image */
} VariableAttributes;

typedef VEC(VariableAttributes) AllVariableAttributes;

/* Those variables that have any. DPC++ acts on them only where a variable is mutable or decorated,
 * so a module without such a variable gives none. */
AllVariableAttributes variable_attributes(Arena *arena, LLVMModuleRef module);
