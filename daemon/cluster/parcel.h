/* What travels between the daemon and a node: some facts, and files.
 *
 * `syclinkd --node` prints NODE_GREETING and its name, and reads a parcel from standard input. It
 * prints an empty line every 2 s while it works, and then NODE_RESULT and another parcel. It gives
 * up when its input closes. */
#pragma once

#include "daemon/exec/tool_job.h"

/* Lines that the node prints. Whatever a login or a prolog prints before the first is passed over.
 */
#define NODE_GREETING "syclink-node 1 "
#define NODE_RESULT "syclink-result"

typedef struct {
    Bytes facts;
    NamedBlobs files;
} Parcel;

bool parcel_write(Session *session, const Parcel *parcel, int fd, Error *err);
/* Reads one parcel and no further. Its files are checked, and put in the scratch folder. */
bool parcel_read(Session *session, int fd, Parcel *parcel, Error *err);
