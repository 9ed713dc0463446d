/* What travels between the daemon and a node: a header, and files.
 *
 * `syclinkd --node` prints NODE_GREETING and its name, and reads a job archive from standard input.
 * It prints an empty line every 2 s while it works, and then NODE_RESULT and another job archive.
 * It gives up when its input closes. */
#pragma once

#include "base/protobuf.h"
#include "daemon/cluster/job_archive.pb-c.h"
#include "daemon/exec/tool_job.h"

/* Lines that the node prints. Whatever a login or a prolog prints before the first is
 * passed over. */
#define NODE_GREETING "syclink-node 1 "
#define NODE_RESULT "syclink-result"

typedef struct {
    ClusterJob *job; /* one of these two is NULL */
    ClusterResult *result;
    NamedBlobs files;
} JobArchive;

bool job_archive_write(Session *session, const JobArchive *archive, int fd, Error *err);
/* Reads one job archive and no further. Its files are checked, and put in the scratch directory. */
bool job_archive_read(Session *session, int fd, JobArchive *archive, Error *err);
