#pragma once

#include "daemon/engine/image.h"

/* Rewrites IR from which the back end would make SPIR-V that validators or drivers refuse. */
bool spirv_prepare(Image *image, Error *err);
