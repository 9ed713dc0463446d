/* From compiled images to the output. */
#pragma once

#include "daemon/standalone/link_state.h"

/* Sets the outputs of link->whole: the parts of one file, or the files that a table lists. */
bool link_pack(Link *link, Error *err);
