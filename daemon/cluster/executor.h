/* One trip through the command prefix of the `executor` setting: a job archive goes to a node's
 * standard input, and another comes back on its standard output. */
#pragma once

#include "daemon/cluster/job_archive.h"

typedef struct {
    uint64_t memory; /* to ask for */
    int64_t queue_patience_ns;
    /* Asked now and then once that patience is spent; NULL leaves the queue at once. */
    bool (*should_leave_queue)(Session *session);

    const char *node; /* NULL unless one has started the job */
    bool left_queue;
} Trip;

/* Fails with ERR_CANCELLED, or with ERR_SYSTEM when the job should run locally. Either way,
 * nothing of it is left running or queued. */
bool executor_send(Session *session, Trip *trip, const JobArchive *job, JobArchive *answer,
                   Error *err);
