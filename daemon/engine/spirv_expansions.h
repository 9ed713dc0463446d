/* Operations that the back end gets wrong, or writes in a form that drivers do not take. */
#pragma once

#include "daemon/engine/image.h"

/* Spells each out in simpler ones, where it can. */
void spirv_expand_operations(const Image *image);
