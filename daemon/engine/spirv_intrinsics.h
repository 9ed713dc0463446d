/* Replaces an intrinsic by a function of OpenCL's, where LLVM's back end cannot select it, or would
 * choose another than DPC++'s translator does. */
#pragma once

#include "daemon/engine/image.h"

void spirv_replace_intrinsics(const Image *image);
