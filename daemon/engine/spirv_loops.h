/* Carries `#pragma unroll` and its kin to the driver, as DPC++'s translator does. LLVM's back end
 * drops them from kernels. */
#pragma once

#include "daemon/engine/image.h"
#include "daemon/engine/spirv_words.h"

/* Before the back end runs. Does nothing unless the image is DPC++'s and may use the extension. */
void spirv_loops_prepare(const Image *image);
/* After it. */
void spirv_loops_mark(Arena *arena, SpirvModule *module);
