/* The one budget of jobs over all clients. A free slot goes to the request with the fewest jobs
 * running, so a large link cannot starve a small one. Hits never come here. */
#pragma once

#include "daemon/server/session.h"

typedef struct Scheduler Scheduler;

Scheduler *scheduler_create(unsigned job_limit);
void scheduler_destroy(Scheduler *scheduler);

/* Waits for a slot. Fails only when the session is cancelled. */
bool scheduler_acquire(Scheduler *scheduler, Session *session, Error *err);
void scheduler_release(Scheduler *scheduler, Session *session);
/* Call after a session was cancelled. */
void scheduler_reconsider(Scheduler *scheduler);

typedef struct {
    unsigned job_limit, running, waiting;
} SchedulerLoad;

SchedulerLoad scheduler_load(Scheduler *scheduler);
