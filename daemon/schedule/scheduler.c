#include "daemon/schedule/scheduler.h"

#include "base/clock.h"
#include "base/lock.h"

struct Scheduler {
    pthread_mutex_t mutex;
    Place place;
    SchedulerLoad load;
    TAILQ_HEAD(, Ticket) tickets; /* oldest first */
};

Scheduler *scheduler_create(Place place, unsigned job_limit, uint64_t memory_limit)
{
    Scheduler *scheduler = must_calloc(1, sizeof *scheduler);
    pthread_mutex_init(&scheduler->mutex, NULL);
    TAILQ_INIT(&scheduler->tickets);
    scheduler->place = place;
    scheduler->load = (SchedulerLoad){ .job_limit = job_limit, .memory_limit = memory_limit };
    return scheduler;
}

void scheduler_destroy(Scheduler *scheduler)
{
    free(scheduler);
}

static bool may_start(const Scheduler *scheduler, const Ticket *ticket)
{
    const Session *session = ticket->session;
    const SchedulerLoad *load = &scheduler->load;
    /* A rehearsal leaves a slot free for a real request. */
    bool would_crowd =
        session->in_background && load->running && load->running + 1 >= load->job_limit;
    return !ticket->admitted_ns && !session->cancelled && !would_crowd
        && (scheduler->place == ON_CLUSTER || session->running_jobs[HERE] < session->job_allowance);
}

static bool goes_before(const Session *a, const Session *b, Place place)
{
    bool a_waits = a->in_background, b_waits = b->in_background;
    return a_waits != b_waits ? b_waits : a->running_jobs[place] < b->running_jobs[place];
}

static Ticket *next_in_turn(const Scheduler *scheduler)
{
    Ticket *best = NULL;
    list_each (ticket, &scheduler->tickets)
        if (may_start(scheduler, ticket)
            && (!best || goes_before(ticket->session, best->session, scheduler->place)))
            best = ticket;
    return best;
}

static void admit_waiters(Scheduler *scheduler)
{
    SchedulerLoad *load = &scheduler->load;
    for (Ticket *ticket; load->running < load->job_limit && (ticket = next_in_turn(scheduler));) {
        if (load->running && load->memory_claimed + ticket->memory > load->memory_limit)
            return;
        load->running++;
        load->memory_claimed += ticket->memory;
        ticket->session->running_jobs[scheduler->place]++;
        ticket->admitted_ns = monotonic_ns();
        pthread_cond_signal(&ticket->wake);
    }
}

bool scheduler_acquire(Scheduler *scheduler, Ticket *ticket, Error *err)
{
    ticket->wake = (pthread_cond_t)PTHREAD_COND_INITIALIZER;
    ticket->admitted_ns = 0;
    LOCK(&scheduler->mutex);
    TAILQ_INSERT_TAIL(&scheduler->tickets, ticket, place);
    scheduler->load.waiting++;
    admit_waiters(scheduler);
    while (!ticket->admitted_ns && session_is_wanted(ticket->session, err))
        pthread_cond_wait(&ticket->wake, &scheduler->mutex);
    scheduler->load.waiting--;
    if (!ticket->admitted_ns)
        TAILQ_REMOVE(&scheduler->tickets, ticket, place);
    return ticket->admitted_ns;
}

void scheduler_release(Scheduler *scheduler, Ticket *ticket)
{
    LOCK(&scheduler->mutex);
    TAILQ_REMOVE(&scheduler->tickets, ticket, place);
    scheduler->load.running--;
    scheduler->load.memory_claimed -= ticket->memory;
    ticket->session->running_jobs[scheduler->place]--;
    admit_waiters(scheduler);
}

void scheduler_reconsider(Scheduler *scheduler)
{
    LOCK(&scheduler->mutex);
    list_each (ticket, &scheduler->tickets)
        if (ticket->session->cancelled)
            pthread_cond_signal(&ticket->wake);
    admit_waiters(scheduler);
}

SchedulerLoad scheduler_load(Scheduler *scheduler)
{
    LOCK(&scheduler->mutex);
    return scheduler->load;
}

void scheduler_each_ticket(Scheduler *scheduler, void (*visit)(void *context, const Ticket *ticket),
                           void *context)
{
    LOCK(&scheduler->mutex);
    list_each (ticket, &scheduler->tickets)
        visit(context, ticket);
}
