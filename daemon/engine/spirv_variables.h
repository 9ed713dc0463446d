/* Variables that the back end would place or initialise wrongly, without a word. */
#pragma once

#include "daemon/engine/image.h"

/* Mends those that it can, and fails with ERR_INPUT on the others. */
bool spirv_prepare_variables(Image *image, Error *err);
