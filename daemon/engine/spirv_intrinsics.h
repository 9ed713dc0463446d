/* Replaces an intrinsic by a function of OpenCL's, where LLVM's back end cannot select it, or
 * would choose another than DPC++'s translator does. */
#pragma once

#include "daemon/engine/image.h"

/* Operations that the back end gets wrong, or writes in a form that drivers do not take. */

/* Spells each out in simpler ones, where it can. */
void spirv_expand_operations(const Image *image);

void spirv_replace_intrinsics(const Image *image);
