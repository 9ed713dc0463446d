/* Keys an image by the function bodies that it takes, in place of their whole modules. */
#pragma once

#include "daemon/pipeline/link_state.h"

/* After resolving: outlines the modules that will have an image for each of several kernels. */
bool link_outline_modules(Link *link, Error *err);
/* Adds what an image takes from `module`, which must have an outline. */
void outline_add_to_key(const Module *module, const ModuleChoices *chosen, Key *key);
