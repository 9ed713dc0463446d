#include "daemon/server/scheduler.h"

#include "base/lock.h"

#include <utlist.h>

typedef struct Waiter {
    Session *session;
    pthread_cond_t wake;
    bool admitted;
    struct Waiter *prev, *next;
} Waiter;

struct Scheduler {
    pthread_mutex_t mutex;
    SchedulerLoad load;
    Waiter *waiters; /* oldest first */
};

Scheduler *scheduler_create(unsigned job_limit)
{
    Scheduler *scheduler = must_calloc(1, sizeof *scheduler);
    pthread_mutex_init(&scheduler->mutex, NULL);
    scheduler->load.job_limit = job_limit;
    return scheduler;
}

void scheduler_destroy(Scheduler *scheduler)
{
    free(scheduler);
}

static Waiter *next_in_turn(const Scheduler *scheduler)
{
    Waiter *best = NULL;
    for (Waiter *waiter = scheduler->waiters; waiter; waiter = waiter->next)
        if (!waiter->admitted && !waiter->session->cancelled
            && (!best || waiter->session->running_jobs < best->session->running_jobs))
            best = waiter;
    return best;
}

static void admit_waiters(Scheduler *scheduler)
{
    for (Waiter *waiter; scheduler->load.running < scheduler->load.job_limit
                         && (waiter = next_in_turn(scheduler));) {
        scheduler->load.running++;
        waiter->session->running_jobs++;
        waiter->admitted = true;
        pthread_cond_signal(&waiter->wake);
    }
}

bool scheduler_acquire(Scheduler *scheduler, Session *session, Error *err)
{
    Waiter waiter = { .session = session, .wake = PTHREAD_COND_INITIALIZER };
    LOCK(&scheduler->mutex);
    DL_APPEND(scheduler->waiters, &waiter);
    scheduler->load.waiting++;
    admit_waiters(scheduler);
    while (!waiter.admitted && session_is_wanted(session, err))
        pthread_cond_wait(&waiter.wake, &scheduler->mutex);
    scheduler->load.waiting--;
    DL_DELETE(scheduler->waiters, &waiter);
    return waiter.admitted;
}

void scheduler_release(Scheduler *scheduler, Session *session)
{
    LOCK(&scheduler->mutex);
    scheduler->load.running--;
    session->running_jobs--;
    admit_waiters(scheduler);
}

void scheduler_reconsider(Scheduler *scheduler)
{
    LOCK(&scheduler->mutex);
    for (Waiter *waiter = scheduler->waiters; waiter; waiter = waiter->next)
        if (waiter->session->cancelled)
            pthread_cond_signal(&waiter->wake);
    admit_waiters(scheduler);
}

SchedulerLoad scheduler_load(Scheduler *scheduler)
{
    LOCK(&scheduler->mutex);
    return scheduler->load;
}
