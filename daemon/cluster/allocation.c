#include "daemon/cluster/allocation.h"

#include "base/clock.h"
#include "base/lock.h"

enum { NODE_LIMIT = 1 << 16, CANCEL_POLL_MS = 100 };

/* The seats of all requests, oldest first. No other lock is taken under this one. */
static pthread_mutex_t seats_mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t seats_changed = PTHREAD_COND_INITIALIZER;
static Seat *seats;

static uint64_t number_in(const Strings *env, const char *name)
{
    const char *value = strings_lookup(env, name);
    return value ? strtoull(value, NULL, 10) : 0;
}

/* The list reads "72(x2),36" for two nodes of 72 CPUs and one of 36. */
static bool read_nodes(Arena *arena, const Strings *env, Allocation *allocation)
{
    uint64_t per_node = number_in(env, "SLURM_MEM_PER_NODE");
    uint64_t per_cpu = number_in(env, "SLURM_MEM_PER_CPU");
    Strings runs = text_split(arena, strings_lookup(env, "SLURM_JOB_CPUS_PER_NODE"), ",");
    vec_each (run, &runs) {
        char *rest;
        uint64_t cpus = strtoull(*run, &rest, 10), count = 1;
        if (text_starts_with(rest, "(x"))
            count = strtoull(rest + 2, &rest, 10);
        if (!cpus || count > NODE_LIMIT || (*rest && !text_equal(rest, ")")))
            return false;
        AllocatedNode node = { cpus, per_node ? per_node : per_cpu * cpus };
        for (uint64_t i = 0; i < count; i++)
            vec_push(arena, &allocation->nodes, node);
    }
    return true;
}

Allocation allocation_read(Arena *arena, const Strings *env, uint64_t megabytes_here)
{
    Allocation allocation = { .id = strings_lookup(env, "SLURM_JOB_ID") };
    if (!allocation.id)
        return allocation;
    allocation.is_held_by_build = strings_lookup(env, "SLURM_STEP_ID") != NULL;
    if (!read_nodes(arena, env, &allocation))
        allocation.nodes.count = 0;
    vec_each (node, &allocation.nodes)
        if (allocation.is_held_by_build && !node->megabytes)
            node->megabytes = megabytes_here;
    return allocation;
}

const char *allocation_why_serial(const Allocation *allocation, uint64_t megabytes)
{
    if (allocation->nodes.count != 1)
        return NULL;
    const AllocatedNode *node = &allocation->nodes.items[0];
    if (node->cpus == 1)
        return "has one CPU; ask for more with --cpus-per-task or --nodes";
    if (node->megabytes && node->megabytes < 2 * megabytes)
        return "has too little memory for two; ask for more with --mem";
    return NULL;
}

static bool share_allocation(const Seat *a, const Seat *b)
{
    return text_equal(a->allocation->id, b->allocation->id);
}

/* A job that is too large for an empty node gets it all the same, and srun says what is wrong. */
static uint64_t cpus_free_for(const Seat *seat, size_t position)
{
    const AllocatedNode *node = &seat->allocation->nodes.items[position];
    uint64_t jobs = 0, megabytes = seat->megabytes;
    for (const Seat *other = seats; other; other = other->next)
        if (other->is_taken && other->node == position && share_allocation(other, seat)) {
            jobs++;
            megabytes += other->megabytes;
        }
    if (jobs >= node->cpus || (jobs && node->megabytes && megabytes > node->megabytes))
        return 0;
    return node->cpus - jobs;
}

/* Of equally free nodes it takes the last, since the build itself runs on the first. */
static void try_to_sit(Seat *seat)
{
    for (const Seat *earlier = seats; earlier != seat; earlier = earlier->next)
        if (!earlier->is_taken && share_allocation(earlier, seat))
            return;
    uint64_t most_free = 0;
    for (size_t position = 0; position < seat->allocation->nodes.count; position++) {
        uint64_t free_cpus = cpus_free_for(seat, position);
        if (free_cpus && free_cpus >= most_free) {
            most_free = free_cpus;
            seat->node = position;
        }
    }
    seat->is_taken = most_free > 0;
}

/* The link that points to `seat`; for NULL, the end of the list. */
static Seat **link_to(const Seat *seat)
{
    Seat **link = &seats;
    while (*link != seat)
        link = &(*link)->next;
    return link;
}

static void join_line(Seat *seat)
{
    LOCK(&seats_mutex);
    *link_to(NULL) = seat;
}

static bool sit_or_wait_a_moment(Seat *seat)
{
    LOCK(&seats_mutex);
    try_to_sit(seat);
    if (seat->is_taken) {
        pthread_cond_broadcast(&seats_changed);
        return true;
    }
    struct timespec until = timespec_of(wall_ns() + CANCEL_POLL_MS * NS_PER_MS);
    pthread_cond_timedwait(&seats_changed, &seats_mutex, &until);
    return false;
}

bool seat_take(Session *session, const Allocation *allocation, uint64_t megabytes, Seat *seat,
               Error *err)
{
    *seat = (Seat){ .allocation = allocation, .megabytes = megabytes };
    join_line(seat);
    while (!sit_or_wait_a_moment(seat))
        if (!session_is_wanted(session, err))
            return false;
    return true;
}

void seat_leave(Seat *seat)
{
    if (!seat->allocation)
        return;
    LOCK(&seats_mutex);
    *link_to(seat) = seat->next;
    *seat = (Seat){ 0 };
    pthread_cond_broadcast(&seats_changed);
}
