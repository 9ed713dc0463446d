/* From the names on the command line to files with digests, and from those to
 * summarised modules. */
#pragma once

#include "daemon/standalone/link_state.h"

/* Sets the link's target, triple and program.modules. Fails with ERR_INPUT on bad IR, on inputs for
 * different targets, and when there is no device code. */
bool link_load_modules(Link *link, Error *err);

/* Sets the link's inputs and files_read, once its architectures are planned. Fails with ERR_INPUT
 * on a file that is missing or empty. */
bool link_find_inputs(Link *link, Error *err);
