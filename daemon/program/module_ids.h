/* DPC++ marks each function with the path of its source, as the compiler was given it: its
 * module id. No flag changes that. The ids decide which kernels share an image, and the order of
 * the images, but they reach no SPIR-V. Keys that leave them out let two checkouts share their
 * results. */
#pragma once

#include "base/text.h"
#include "cache/digest.h"
#include "cache/key.h"
#include "daemon/request/blob.h"

typedef struct ModuleIds {
    Strings ids; /* each once, in the order in which the module has them */
    Digest rest; /* of everything else, and of which id stands where */
} ModuleIds;

/* False for what has no id, and for all but bare bitcode in the layout that LLVM writes. */
bool module_ids_scan(Bytes content, DigestAlgorithm algorithm, Arena *arena, ModuleIds *found);

typedef VEC(const ModuleIds *) ModuleIdsList;

/* The answer is kept in the store. A blob that cannot be taken apart has no ids, and its own digest
 * as the rest. */
const ModuleIds *module_ids_of(Session *session, Blob *blob);
/* Adds all that sycl-post-link sees of these modules' ids: which are equal, and how they sort. */
void module_ids_add_order_to_key(const ModuleIdsList *modules, Key *key);
