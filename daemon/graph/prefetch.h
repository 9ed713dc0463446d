/* What another core does while the driver lists its jobs, which takes most of a second on a large
 * link. It hashes the tools that the driver is likely to name, since on a new machine that takes
 * longer than the rest of a remote hit. It may also prefetch the first llvm-link. */
#pragma once

#include "daemon/action/action.h"
#include "daemon/graph/client_side.h"

/* Start one with only `guesses_link` set. */
typedef struct {
    bool guesses_link; /* worth it only in a mode that runs the driver's own llvm-link */
    Session *session;  /* its own; NULL until it has begun */
    Action *link;      /* NULL when no guess was made */
    Strings tools;
    pthread_t thread;
    bool has_thread;
} Prefetch;

void prefetch_begin(Prefetch *prefetch, const ClientSide *client);
/* Stops what nobody has wanted. Also for one that never began. */
void prefetch_end(Prefetch *prefetch);
