/* --dependency-file, for make and ninja. */
#pragma once

#include "daemon/standalone/link_state.h"

/* Does nothing without the option. Warns of names that a reader may get wrong, and fails with
 * ERR_INPUT if the output's own name cannot be written. */
bool link_write_dependencies(Link *link, Error *err);
