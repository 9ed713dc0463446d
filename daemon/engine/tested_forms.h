/* The forms (spirv_forms.h) that LLVM's SPIR-V back end is known to get right. It gets some others
 * wrong without any message, so an image with another form is refused. */
#pragma once

#include "daemon/engine/image.h"

/* Ends in NULL. Braces hold alternatives, as in a shell, and do not nest. */
extern const char *const tested_forms[];

/* Fails with ERR_INPUT, and names the first form of the image that is not tested. */
bool tested_forms_check(Image *image, Error *err);
