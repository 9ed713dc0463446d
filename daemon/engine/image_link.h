/* Pulls exactly the chosen definitions out of lazily loaded modules. */
#pragma once

#include "daemon/engine/image.h"

/* Sets image->module and its roots. `paths` has a file for each of the recipe's modules. */
bool image_link(Image *image, const Strings *paths, Error *err);

/* Moves what `source` defines visibly, and all that this needs, into a new module for the image's
 * target. Consumes `source`. */
bool image_import(Image *image, LLVMModuleRef source, LLVMModuleRef *imported, Error *err);
