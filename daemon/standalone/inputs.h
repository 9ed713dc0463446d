/* From the names on the command line to files with digests. */
#pragma once

#include "daemon/standalone/link_state.h"

/* Sets the link's inputs and files_read, once its architectures are planned. Fails with ERR_INPUT
 * on a file that is missing or empty. */
bool link_find_inputs(Link *link, Error *err);
