/* From compiled images to the output. */
#pragma once

#include "daemon/pipeline/link_state.h"

/* Sets the outputs of link->whole: one file, or those that a table lists. */
bool link_pack(Link *link, Error *err);
