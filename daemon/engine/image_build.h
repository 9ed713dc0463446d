/* The engine's job of building one image. */
#pragma once

#include "daemon/engine/image.h"

/* Links, lowers and emits. The process cannot build a second image. `first_module` is the first
 * of its modules, loaded lazily, or NULL. */
bool image_build(Ir *ir, const EngineJob *job, LLVMModuleRef first_module, ImageReport *report,
                 Error *err);
/* Moves what `source` defines visibly, and all that this needs, into a new module for the image's
 * target. Consumes `source`. */
bool image_import(Image *image, LLVMModuleRef source, LLVMModuleRef *imported, Error *err);
