/* What DPC++ leaves to sycl-post-link: lowering SYCL's constructs, and describing the image.
 * post_link() in image_build.c runs these steps. */
#pragma once

#include "daemon/engine/image.h"

void step_entry_points(Image *image);
void step_internalise(Image *image);
bool step_dead_code(Image *image, Error *err);
/* Fills in the image's properties, and runs step_spec_constants in its turn. */
bool step_properties(Image *image, Error *err);
bool step_spec_constants(Image *image, Error *err);
void step_accuracy_builtins(Image *image);
void step_builtin_variables(Image *image);
bool step_stable_names(Image *image, Error *err);
