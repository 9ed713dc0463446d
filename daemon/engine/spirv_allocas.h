/* The back end infers a type for each pointer from its uses, and can give an alloca the type of one
 * access to it. The variable is then too small, and the kernel overwrites its neighbours. That
 * depends on several instructions together, so no list of forms can rule it out. */
#pragma once

#include "base/spirv.h"
#include "daemon/engine/image.h"

/* Before the back end runs: rewrites the accesses that are known to mislead it, and notes each
 * alloca's size in its name. */
void spirv_allocas_prepare(const Image *image);
/* After it: removes those names and mends alignments. Fails with ERR_INPUT if a variable has
 * shrunk. */
bool spirv_allocas_finish(const Image *image, SpirvModule *module, Error *err);
