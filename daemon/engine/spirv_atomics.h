#pragma once

#include "daemon/engine/image.h"

/* DPC++'s headers pass on memory orders that SPIR-V forbids, such as a release for a load, and its
 * drivers take them. This gives each such call of `function` the valid orders that mean the same.
 */
void spirv_mend_memory_orders(Arena *arena, LLVMValueRef function);

/* The back end writes `load atomic` and `store atomic` as plain ones. This calls SPIR-V's built-ins
 * instead, for integers of 32 and 64 bits. */
void spirv_replace_atomic_accesses(const Image *image);
