/* Carries `#pragma unroll` and its kin to the driver, as DPC++'s translator does. LLVM's back end
 * drops them from kernels, or writes invalid code for them. */
#pragma once

#include "base/spirv.h"
#include "daemon/engine/image.h"

/* Before the back end runs. Removes every loop's hints, and notes them for spirv_loops_mark() if
 * the image is DPC++'s and may use the extension. */
void spirv_loops_prepare(const Image *image);
/* After it. */
void spirv_loops_mark(Arena *arena, SpirvModule *module);
