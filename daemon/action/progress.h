/* Tells the client's terminal and `status --follow` how far a queue has come. Where stages overlap,
 * the earliest unfinished one is shown. A request shows one queue at a time, so that the queues
 * inside a nested action keep quiet. One thread at a time. */
#pragma once

#include "daemon/action/action.h"

typedef struct {
    const ActionKind *kind;
    unsigned done, total;
    bool is_announced;
} Stage;

/* Start one as { .session = session }. */
typedef struct {
    Session *session;
    VEC(Stage) stages; /* none unless this is the queue that is shown */
} Progress;

void progress_add(Progress *progress, const ActionKind *kind);
/* Call after adding some. */
void progress_announce(Progress *progress);
void progress_finish(Progress *progress, const ActionKind *kind);
void progress_end(Progress *progress);
