/* Searches DPC++'s IR for a mark that the engine does not know. */
#pragma once

#include "base/map.h"
#include "daemon/engine/sycl.h"

typedef struct {
    Ir *ir;
    const AllVariableAttributes *variables;
    const char *of_module; /* an unknown mark that concerns all its kernels, or NULL */
    const char *unknown;   /* the first in the global that is being searched, or NULL */
    Strings kind_names;    /* of metadata, by their numbers; NULL until one is needed */
    Map known_attributes;  /* by their addresses */
} MarkSearch;

MarkSearch marks_start(Ir *ir, LLVMModuleRef module, const AllVariableAttributes *variables);
/* The first on the global or in its body, such as "the attribute 'x'". NULL if there is none. */
const char *marks_find_unknown(MarkSearch *search, LLVMValueRef global);
