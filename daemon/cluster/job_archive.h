/* What travels between the daemon and a node: some metadata, and files.
 *
 * `syclinkd --node` prints NODE_GREETING and its name, and reads a job archive from standard input.
 * It prints an empty line every 2 s while it works, and then NODE_RESULT and another job archive.
 * It gives up when its input closes. */
#pragma once

#include "daemon/exec/tool_job.h"
#include "daemon/request/reads.h"

/* The metadata of the two job archives of one AOT job. */

/* A job with no tool only asks whether the node answers. */
typedef struct {
    const char *tool_name, *tool_path, *label;
    Digest identity, key;
    Strings env, args;
    const char *required_output; /* may be "" */
    bool depends_on_host_cpu;
    uint32_t timeout_seconds;
    Strings outputs;
    const char *ignored_variables, *ignored_paths;
    const char *kind_name; /* of its action, which is part of its key */
} ClusterJob;

typedef struct {
    const char *failure; /* "" on success */
    Bytes transcript;
    uint64_t cost_us, peak_memory;
    DiscoveredInputs discovered; /* as they were on the node */
} ClusterResult;

Bytes cluster_job_encode(const ClusterJob *job, Arena *arena);
bool cluster_job_decode(Bytes encoded, Arena *arena, ClusterJob *job);
Bytes cluster_result_encode(const ClusterResult *result, Arena *arena);
bool cluster_result_decode(Bytes encoded, ClusterResult *result);

/* Lines that the node prints. Whatever a login or a prolog prints before the first is
 * passed over. */
#define NODE_GREETING "syclink-node 1 "
#define NODE_RESULT "syclink-result"

typedef struct {
    Bytes metadata;
    NamedBlobs files;
} JobArchive;

bool job_archive_write(Session *session, const JobArchive *archive, int fd, Error *err);
/* Reads one job archive and no further. Its files are checked, and put in the scratch directory. */
bool job_archive_read(Session *session, int fd, JobArchive *archive, Error *err);
