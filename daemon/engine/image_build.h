/* The engine's job of building one image. */
#pragma once

#include "daemon/engine/ir.h"
#include "proto/engine/job.h"

/* Links, lowers and emits. The process cannot build a second image. `first_module` is the first
 * of the files, loaded lazily, or NULL. */
bool image_build(Ir *ir, const ImageRecipe *recipe, const ImageFiles *files,
                 LLVMModuleRef first_module, ImageReport *report, Error *err);
