/* From compiled images to the output. */
#pragma once

#include "daemon/request/blob.h"
#include "daemon/standalone/link_state.h"

/* Sets the outputs of link->whole: the parts of one file, or the files that a table lists. A large
 * file is kept in parts, so that an edit writes little of it again. */
bool link_pack(Link *link, Error *err);
/* Has the client write the parts to `path` as one file, once the request has succeeded. */
bool parts_deliver(Session *session, const Blobs *parts, const char *path, Error *err);
/* For --output-format=table: has the client write the images' files, and the
 * [Code|Properties|Symbols] table that names them for DPC++'s wrapper. It needs
 * only link->whole. */
bool link_deliver_table(Link *link, Error *err);
