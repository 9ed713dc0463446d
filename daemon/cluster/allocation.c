#include "daemon/cluster/allocation.h"

#include "base/clock.h"
#include "base/lock.h"

enum { NODE_LIMIT = 1 << 16, CANCEL_POLL_MS = 100 };

/* The allocation slots of all requests, oldest first. No other lock is taken under this one. */
static pthread_mutex_t slots_mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t slots_changed = PTHREAD_COND_INITIALIZER;
static AllocationSlot *slots;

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

static bool share_allocation(const AllocationSlot *a, const AllocationSlot *b)
{
    return text_equal(a->allocation->id, b->allocation->id);
}

/* A job that is too large for an empty node gets it all the same, and srun says what is wrong. */
static uint64_t cpus_free_for(const AllocationSlot *slot, size_t position)
{
    const AllocatedNode *node = &slot->allocation->nodes.items[position];
    uint64_t jobs = 0, megabytes = slot->megabytes;
    for (const AllocationSlot *other = slots; other; other = other->next)
        if (other->is_taken && other->node == position && share_allocation(other, slot)) {
            jobs++;
            megabytes += other->megabytes;
        }
    if (jobs >= node->cpus || (jobs && node->megabytes && megabytes > node->megabytes))
        return 0;
    return node->cpus - jobs;
}

/* Of equally free nodes it takes the last, since the build itself runs on the first. */
static void try_to_sit(AllocationSlot *slot)
{
    for (const AllocationSlot *earlier = slots; earlier != slot; earlier = earlier->next)
        if (!earlier->is_taken && share_allocation(earlier, slot))
            return;
    uint64_t most_free = 0;
    for (size_t position = 0; position < slot->allocation->nodes.count; position++) {
        uint64_t free_cpus = cpus_free_for(slot, position);
        if (free_cpus && free_cpus >= most_free) {
            most_free = free_cpus;
            slot->node = position;
        }
    }
    slot->is_taken = most_free > 0;
}

/* The link that points to `seat`; for NULL, the end of the list. */
static AllocationSlot **link_to(const AllocationSlot *slot)
{
    AllocationSlot **link = &slots;
    while (*link != slot)
        link = &(*link)->next;
    return link;
}

static void join_line(AllocationSlot *slot)
{
    LOCK(&slots_mutex);
    *link_to(NULL) = slot;
}

static bool sit_or_wait_a_moment(AllocationSlot *slot)
{
    LOCK(&slots_mutex);
    try_to_sit(slot);
    if (slot->is_taken) {
        pthread_cond_broadcast(&slots_changed);
        return true;
    }
    struct timespec until = timespec_of(wall_ns() + CANCEL_POLL_MS * NS_PER_MS);
    pthread_cond_timedwait(&slots_changed, &slots_mutex, &until);
    return false;
}

bool allocation_slot_take(Session *session, const Allocation *allocation, uint64_t megabytes,
                          AllocationSlot *slot, Error *err)
{
    *slot = (AllocationSlot){ .allocation = allocation, .megabytes = megabytes };
    join_line(slot);
    while (!sit_or_wait_a_moment(slot))
        if (!session_is_wanted(session, err))
            return false;
    return true;
}

void allocation_slot_release(AllocationSlot *slot)
{
    if (!slot->allocation)
        return;
    LOCK(&slots_mutex);
    *link_to(slot) = slot->next;
    *slot = (AllocationSlot){ 0 };
    pthread_cond_broadcast(&slots_changed);
}
