/* What floating-point code permits a driver to do. LLVM's back end gets this wrong both ways: it
 * forbids contraction in every kernel, and writes Fast, which also rules out NaN and infinity, for
 * reassociation alone. These two steps give what Khronos's translator, and so DPC++, writes. */
#pragma once

#include "base/spirv.h"
#include "daemon/engine/image.h"

/* Before the back end: forbids contraction only in the kernels that need that. */
void spirv_floats_prepare(Image *image);
/* After it: corrects each FPFastMathMode decoration. */
void spirv_floats_repair(const Image *image, SpirvModule *module);
