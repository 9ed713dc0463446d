/* What DPC++ leaves to sycl-post-link: lowering SYCL's constructs, and describing the image. */
#pragma once

#include "daemon/engine/image.h"

/* Runs every step of steps.h on the linked module, and so fills in the image's properties. */
bool image_post_link(Image *image, Error *err);
