/* From input files to the summarised modules of one target. */
#pragma once

#include "daemon/standalone/link_state.h"

/* Sets the link's target, triple and program.modules. Fails with ERR_INPUT on bad IR, on inputs for
 * different targets, and when there is no device code. */
bool link_load_modules(Link *link, Error *err);
