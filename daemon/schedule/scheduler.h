/* The one budget of jobs and memory over all clients, for this machine or for the cluster.
 * Hits never come here.
 *
 * A free slot goes to a real request before a rehearsal, and then to the one with the fewest jobs
 * running, so a large link cannot starve a small one. Nobody overtakes a job that waits for memory.
 */
#pragma once

#include "base/list.h"
#include "daemon/request/session.h"

typedef struct Scheduler Scheduler;

/* One job's claim. The caller fills in the first four fields. */
typedef struct Ticket {
    Session *session;
    const char *kind, *label;
    uint64_t memory; /* expected; all of the budget makes the job run alone */

    int64_t admitted_ns; /* 0 while it waits */
    pthread_cond_t wake;
    TAILQ_ENTRY(Ticket) place;
} Ticket;

Scheduler *scheduler_create(Place place, unsigned job_limit, uint64_t memory_limit);
void scheduler_destroy(Scheduler *scheduler);

/* Waits for a slot. Fails only when the session is cancelled. */
bool scheduler_acquire(Scheduler *scheduler, Ticket *ticket, Error *err);
void scheduler_release(Scheduler *scheduler, Ticket *ticket);
/* Call after a session was cancelled, or its priority or tokens changed. */
void scheduler_reconsider(Scheduler *scheduler);

typedef struct {
    unsigned job_limit, running, waiting;
    uint64_t memory_limit, memory_claimed;
} SchedulerLoad;

SchedulerLoad scheduler_load(Scheduler *scheduler);
/* `visit` runs under the scheduler's lock, for each running and waiting job. */
void scheduler_each_ticket(Scheduler *scheduler, void (*visit)(void *context, const Ticket *ticket),
                           void *context);
