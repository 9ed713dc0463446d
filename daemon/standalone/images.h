/* Each image's link, post-link and emit, and then its AOT compiles: parallel, cached actions. */
#pragma once

#include "daemon/standalone/link_state.h"

/* Sets each image's `lowered` and `emits`. */
bool link_emit_images(Link *link, Error *err);
/* After emitting: sets each image's `aot`. */
bool link_compile_images(Link *link, Error *err);

/* An action, not yet performed, that builds one product of a closure. */
Action *link_image_action(Link *link, const Closure *closure, const char *label, Product product);
/* After compiling: what the output holds for one image and architecture. */
Blob *link_binary(const Link *link, const LinkedImage *image, size_t arch);
/* After emitting: the image's property sets, as text. */
const char *link_properties(const LinkedImage *image);
