/* A large output is stored and delivered in parts, so that an edit writes little of it again. */
#pragma once

#include "daemon/request/blob.h"

/* Adds to `parts` a few blobs that, end to end, hold the same bytes as the many `scraps`. */
bool parts_gather(Session *session, const Blobs *scraps, Blobs *parts, Error *err);
/* Has the client write the parts to `path` as one file, once the request has succeeded. */
bool parts_deliver(Session *session, const Blobs *parts, const char *path, Error *err);
