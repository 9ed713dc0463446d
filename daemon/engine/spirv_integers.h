/* Integers of the widths that SPIR-V lacks, as bit-fields and LLVM's optimiser make them. */
#pragma once

#include "daemon/engine/image.h"

/* Rewrites their arithmetic in wider ones, where it can. */
void spirv_widen_integers(const Image *image);
