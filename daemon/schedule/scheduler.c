#include "daemon/schedule/scheduler.h"

#include "base/clock.h"
#include "base/files.h"
#include "base/lock.h"

#include <limits.h>
#include <sys/eventfd.h>

void cancellation_init(Cancellation *cancellation)
{
    *cancellation = (Cancellation){ .fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK) };
}

void cancellation_destroy(Cancellation *cancellation)
{
    fd_close(&cancellation->fd);
}

bool cancellation_set(Cancellation *cancellation)
{
    if (atomic_exchange(&cancellation->is_set, true))
        return false;
    eventfd_write(cancellation->fd, 1);
    return true;
}

bool cancellation_check(const Cancellation *cancellation, Error *err)
{
    if (cancellation->is_set)
        return fail(err, ERR_CANCELLED, "cancelled");
    return true;
}

struct Scheduler {
    pthread_mutex_t mutex;
    pthread_cond_t released;
    Place place;
    SchedulerLoad load;
    TAILQ_HEAD(, Ticket) tickets; /* oldest first */
};

Scheduler *scheduler_create(Arena *arena, Place place, unsigned job_limit, uint64_t memory_limit)
{
    Scheduler *scheduler = arena_new(arena, Scheduler);
    pthread_mutex_init(&scheduler->mutex, NULL);
    pthread_cond_init(&scheduler->released, NULL);
    TAILQ_INIT(&scheduler->tickets);
    scheduler->place = place;
    scheduler->load = (SchedulerLoad){ .job_limit = job_limit, .memory_limit = memory_limit };
    return scheduler;
}

static bool may_start(const Scheduler *scheduler, const Ticket *ticket)
{
    const Quota *quota = ticket->quota;
    const SchedulerLoad *load = &scheduler->load;
    if (ticket->admitted_ns || quota->cancellation->is_set)
        return false;
    if (ticket->is_compile)
        return true;
    if (load->running >= load->job_limit)
        return false;
    /* Work in the background leaves a slot free for a real link. */
    if (quota->in_background && load->running && load->running + 1 >= load->job_limit)
        return false;
    return scheduler->place == ON_CLUSTER || quota->running[HERE] < quota->allowance;
}

static bool goes_before(const Quota *a, const Quota *b, Place place)
{
    bool a_can_wait = a->in_background, b_can_wait = b->in_background;
    if (a_can_wait != b_can_wait)
        return b_can_wait;
    return a->running[place] < b->running[place];
}

static Ticket *next_in_turn(const Scheduler *scheduler)
{
    Ticket *best = NULL;
    list_each (ticket, &scheduler->tickets)
        if (may_start(scheduler, ticket)
            && (!best || goes_before(ticket->quota, best->quota, scheduler->place)))
            best = ticket;
    return best;
}

/* A job that needs more than the whole budget runs once it is alone. */
static bool has_memory_for(const SchedulerLoad *load, const Ticket *ticket)
{
    bool is_alone = !load->running && !load->compiles;
    return is_alone || load->memory_claimed + ticket->memory <= load->memory_limit;
}

static void add_to_load(SchedulerLoad *load, const Ticket *ticket, int sign)
{
    *(ticket->is_compile ? &load->compiles : &load->running) += (unsigned)sign;
    load->memory_claimed += (uint64_t)sign * ticket->memory;
}

static void admit(Scheduler *scheduler, Ticket *ticket)
{
    add_to_load(&scheduler->load, ticket, 1);
    ticket->quota->running[scheduler->place]++;
    ticket->admitted_ns = monotonic_ns();
}

static void admit_waiters(Scheduler *scheduler)
{
    for (;;) {
        Ticket *ticket = next_in_turn(scheduler);
        if (!ticket || !has_memory_for(&scheduler->load, ticket))
            return;
        admit(scheduler, ticket);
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
    while (!ticket->admitted_ns && cancellation_check(ticket->quota->cancellation, err))
        pthread_cond_wait(&ticket->wake, &scheduler->mutex);
    scheduler->load.waiting--;
    if (!ticket->admitted_ns)
        TAILQ_REMOVE(&scheduler->tickets, ticket, place);
    return ticket->admitted_ns;
}

bool scheduler_load_leaves_slot(const SchedulerLoad *load)
{
    return !load->waiting && load->running + load->compiles < load->job_limit;
}

bool scheduler_acquire_idle(Scheduler *scheduler, Ticket *ticket)
{
    ticket->wake = (pthread_cond_t)PTHREAD_COND_INITIALIZER;
    ticket->admitted_ns = 0;
    LOCK(&scheduler->mutex);
    if (!scheduler_load_leaves_slot(&scheduler->load) || !may_start(scheduler, ticket)
        || !has_memory_for(&scheduler->load, ticket))
        return false;
    TAILQ_INSERT_TAIL(&scheduler->tickets, ticket, place);
    admit(scheduler, ticket);
    return true;
}

bool scheduler_await_quota(Scheduler *scheduler, const Quota *quota, int timeout_ms)
{
    struct timespec until = timespec_of(wall_ns() + timeout_ms * NS_PER_MS);
    LOCK(&scheduler->mutex);
    if (quota->running[scheduler->place] && timeout_ms)
        pthread_cond_timedwait(&scheduler->released, &scheduler->mutex, &until);
    return !quota->running[scheduler->place];
}

/* Another pass of that compile goes on in its place, and gives its slot back. */
static void hand_on_compile(Scheduler *scheduler, const Ticket *ended)
{
    list_each (ticket, &scheduler->tickets)
        if (ticket->quota == ended->quota && ticket->admitted_ns && ticket->is_extra_pass) {
            int sign = !ticket->is_suspended;
            add_to_load(&scheduler->load, ticket, -sign);
            ticket->is_extra_pass = false;
            ticket->is_compile = true;
            add_to_load(&scheduler->load, ticket, sign);
            return;
        }
}

void scheduler_release(Scheduler *scheduler, Ticket *ticket)
{
    LOCK(&scheduler->mutex);
    TAILQ_REMOVE(&scheduler->tickets, ticket, place);
    if (!ticket->is_suspended)
        add_to_load(&scheduler->load, ticket, -1);
    ticket->quota->running[scheduler->place]--;
    if (ticket->is_compile)
        hand_on_compile(scheduler, ticket);
    admit_waiters(scheduler);
    pthread_cond_broadcast(&scheduler->released);
}

static void reconsider(Scheduler *scheduler)
{
    if (!scheduler)
        return;
    LOCK(&scheduler->mutex);
    list_each (ticket, &scheduler->tickets)
        if (ticket->quota->cancellation->is_set)
            pthread_cond_signal(&ticket->wake);
    admit_waiters(scheduler);
}

void quota_init(Quota *quota, Cancellation *cancellation, Scheduler *here, Scheduler *cluster)
{
    *quota = (Quota){ .cancellation = cancellation,
                      .schedulers = { [HERE] = here, [ON_CLUSTER] = cluster },
                      .allowance = UINT_MAX };
}

void quota_cancel(Quota *quota)
{
    if (!cancellation_set(quota->cancellation))
        return;
    reconsider(quota->schedulers[HERE]);
    reconsider(quota->schedulers[ON_CLUSTER]);
}

void quota_set_allowance(Quota *quota, unsigned jobs)
{
    quota->allowance = jobs;
    reconsider(quota->schedulers[HERE]);
}

void quota_bring_to_foreground(Quota *quota)
{
    if (!atomic_exchange(&quota->in_background, false))
        return;
    reconsider(quota->schedulers[HERE]);
    reconsider(quota->schedulers[ON_CLUSTER]);
}

void quota_set_suspended(Quota *quota, bool is_suspended)
{
    Scheduler *scheduler = quota->schedulers[HERE];
    LOCK(&scheduler->mutex);
    list_each (ticket, &scheduler->tickets) {
        bool is_pass = ticket->is_compile || ticket->is_extra_pass;
        if (ticket->quota != quota || !ticket->admitted_ns || !is_pass
            || ticket->is_suspended == is_suspended)
            continue;
        ticket->is_suspended = is_suspended;
        add_to_load(&scheduler->load, ticket, is_suspended ? -1 : 1);
    }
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
