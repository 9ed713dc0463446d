#pragma once

#include "daemon/engine/image.h"

/* Rewrites IR from which the back end would make SPIR-V that validators or drivers refuse. */
void spirv_prepare(Image *image);
