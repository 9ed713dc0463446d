/* --output-format=table: the [Code|Properties|Symbols] table that DPC++'s wrapper takes. */
#pragma once

#include "daemon/standalone/link_state.h"

/* Gives link->whole three outputs for each image, and the code's extension as its facts. */
void link_pack_table(Link *link);
/* Has the client write those files, and the table that names them. It needs only link->whole. */
bool link_deliver_table(Link *link, Error *err);
