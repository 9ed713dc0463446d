/* Makes each form of printf reach the driver as OpenCL's own instruction. */
#pragma once

#include "base/spirv.h"
#include "daemon/engine/image.h"

/* Before the back end runs. */
void spirv_printf_prepare(const Image *image);
/* After it. LLVM asks for PRINTF_EXTENSION even where no format needs it, so it must always be
 * allowed that. This removes it again, or fails if it is needed and the recipe forbids it. */
bool spirv_printf_finish(const Image *image, SpirvModule *module, Error *err);
