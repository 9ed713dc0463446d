/* Integers of the widths that SPIR-V lacks, as bit-fields and LLVM's optimiser make them. */
#pragma once

#include "daemon/engine/image.h"

/* Rewrites their arithmetic in wider ones. Fails with ERR_INPUT on what it cannot rewrite. */
bool spirv_widen_integers(const Image *image, Error *err);
