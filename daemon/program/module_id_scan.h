/* Takes the module ids out of bitcode; see module_ids.h. */
#pragma once

#include "base/text.h"
#include "cache/digest.h"

typedef struct ModuleIds {
    Strings ids; /* each once, in the order in which the module has them */
    Digest rest; /* of everything else, and of which id stands where */
} ModuleIds;

/* False for what has no id, and for all but bare bitcode in the layout that LLVM writes. */
bool module_ids_scan(Bytes content, DigestAlgorithm algorithm, Arena *arena, ModuleIds *found);
