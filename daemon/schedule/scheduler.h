/* The one budget of jobs and memory over all clients, for this machine or for the cluster.
 * Hits never come here.
 *
 * A free slot goes to a quota in the foreground before one in the background, and then to the one
 * with the fewest jobs running, so a large link cannot starve a small one. Nobody overtakes a job
 * that waits for memory.
 *
 * A compile claims memory and no slot. The build has already counted it among its own jobs, and a
 * full build would otherwise leave no slot for its links. That covers one of its passes at a
 * time, and each further one takes an idle slot. */
#pragma once

#include "base/arena.h"
#include "base/error.h"
#include "base/list.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdint.h>
#include <sys/types.h>

/* The signal that nobody wants a piece of work any more. It is set once, from any thread. */
typedef struct {
    atomic_bool is_set;
    int fd; /* readable once it is set, for poll(); -1 when no descriptor could be had */
} Cancellation;

void cancellation_init(Cancellation *cancellation);
void cancellation_destroy(Cancellation *cancellation);
/* False when it was set already. Waits for a slot end only through quota_cancel. */
bool cancellation_set(Cancellation *cancellation);
/* Fails with ERR_CANCELLED once it is set. */
bool cancellation_check(const Cancellation *cancellation, Error *err);

typedef struct Scheduler Scheduler;

typedef enum { HERE, ON_CLUSTER, PLACE_COUNT } Place;

/* One client's part in the budget. This is all that the schedulers and the flights know of it. */
typedef struct {
    Cancellation *cancellation;
    Scheduler *schedulers[PLACE_COUNT];
    atomic_bool in_background; /* it works ahead of a build, and no real link waits for it */
    atomic_uint allowance;     /* of jobs at once on this machine, as under a jobserver */
    atomic_bool is_abandoned;  /* its own client has left, though another may wait for its work */
    /* Since when it has waited for its client, or 0. NULL when it has no client. */
    const _Atomic int64_t *held_up_since_ns;
    unsigned running[PLACE_COUNT]; /* each guarded by its scheduler */
} Quota;

/* `cluster` may be NULL. */
void quota_init(Quota *quota, Cancellation *cancellation, Scheduler *here, Scheduler *cluster);
/* Stops its jobs and ends its waits. Any thread, as for the next two. */
void quota_cancel(Quota *quota);
void quota_set_allowance(Quota *quota, unsigned jobs);
void quota_bring_to_foreground(Quota *quota);
/* The passes of a suspended client do not count, or they would hold up every other build. */
void quota_set_suspended(Quota *quota, bool is_suspended);

/* One job's claim. The caller fills in all but the last four fields. */
typedef struct Ticket {
    Quota *quota;
    uint64_t memory; /* expected; all of the budget makes the job run alone */
    bool is_compile;
    bool is_extra_pass; /* it becomes the compile once the pass that was so has ended */
    /* For `syclink status`: whose job it is, what it does, and for which link. */
    uid_t user;
    const char *kind, *label, *output;

    int64_t admitted_ns; /* 0 while it waits */
    bool is_suspended;
    pthread_cond_t wake;
    TAILQ_ENTRY(Ticket) place;
} Ticket;

Scheduler *scheduler_create(Arena *arena, Place place, unsigned job_limit, uint64_t memory_limit);

/* Waits for a slot. Fails only when the quota is cancelled. */
bool scheduler_acquire(Scheduler *scheduler, Ticket *ticket, Error *err);
/* Takes a slot only if one is idle: no job has it, none waits, and the compiles leave it over. */
bool scheduler_acquire_idle(Scheduler *scheduler, Ticket *ticket);
/* Whether none of the quota's jobs is running. If one is, this first waits a while for a job to
 * end. */
bool scheduler_await_quota(Scheduler *scheduler, const Quota *quota, int timeout_ms);
void scheduler_release(Scheduler *scheduler, Ticket *ticket);

typedef struct {
    unsigned job_limit, running, waiting, compiles;
    uint64_t memory_limit, memory_claimed;
} SchedulerLoad;

SchedulerLoad scheduler_load(Scheduler *scheduler);
bool scheduler_load_leaves_slot(const SchedulerLoad *load);
/* `visit` runs under the scheduler's lock, for each running and waiting job. */
void scheduler_each_ticket(Scheduler *scheduler, void (*visit)(void *context, const Ticket *ticket),
                           void *context);
