#pragma once

#include "base/spirv.h"
#include "daemon/engine/image.h"

/* Marks each kernel that asks for a size of register file. The image's properties say it too, but
 * only to the runtime, so an AOT compiler would not know. */
void spirv_mark_register_sizes(const Image *image, SpirvModule *module);
