/* Operations that the back end gets wrong, or writes in a form that drivers do not take. */
#pragma once

#include "daemon/engine/image.h"

/* Spells each out in simpler ones. Fails with ERR_INPUT on a form that it cannot. */
bool spirv_expand_operations(const Image *image, Error *err);
