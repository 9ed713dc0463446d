/* Variables that the back end cannot place or initialise as they come. */
#pragma once

#include "daemon/engine/image.h"

void spirv_prepare_variables(Image *image);
