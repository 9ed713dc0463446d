/* What another core does while the driver lists its jobs: it hashes the toolchain, and may run
 * the first job on a guess. None of it counts unless the plan turns out to want it. */
#pragma once

#include "daemon/action/action.h"
#include "daemon/graph/invocation.h"
#include "daemon/request/session.h"

/* On a new machine, hashing the toolchain takes longer than the rest of a remote hit. It
 * therefore starts while the driver is still listing its jobs, on the tools that it is likely to
 * name. */

typedef struct {
    Session *session;
    Strings paths;
    pthread_t thread;
    bool is_running;
    atomic_bool is_unwanted;
} ToolPrefetch;

/* While the driver lists its jobs, which takes most of a second on a large link, the first of
 * them is guessed and run. The guess counts only if its key turns out to be that of a real job. */

typedef struct JobPrefetch JobPrefetch;

/* If `action` is the one that was guessed, waits for it and fills in its result. Takes NULL too. */
bool job_prefetch_supplies(JobPrefetch *start, Action *action);

/* Start one with only `guesses_link` set. */
typedef struct {
    bool guesses_link; /* worth it only in a mode that runs the driver's own llvm-link */
    ToolPrefetch tools;
    JobPrefetch *job_prefetch; /* NULL when no guess was made */
} Prefetch;

void prefetch_begin(Prefetch *prefetch, const Invocation *invocation);
/* Also for one that never began. */
void prefetch_end(Prefetch *prefetch);
