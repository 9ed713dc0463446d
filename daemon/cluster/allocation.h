/* The Slurm allocation that a build runs in, and the places of our jobs in it.
 *
 * A build that srun has started is a step, which holds the allocation's CPUs and memory. Our steps
 * can then only overlap it, and Slurm neither counts such steps nor spreads them over the nodes. So
 * each takes an allocation slot here first. */
#pragma once

#include "daemon/request/session.h"

typedef struct {
    uint64_t cpus;
    uint64_t megabytes; /* 0 where Slurm does not say */
} AllocatedNode;

typedef struct {
    const char *id; /* NULL outside an allocation */
    bool is_held_by_build;
    VEC(AllocatedNode) nodes; /* none where Slurm does not say */
} Allocation;

/* An srun that has made the allocation itself does not tell its memory. The build then runs on one
 * of the nodes, so `megabytes_here` stands for each. */
Allocation allocation_read(Arena *arena, const Strings *env, uint64_t megabytes_here);
/* NULL if two jobs of that size can run at once, or if that is not known. */
const char *allocation_why_serial(const Allocation *allocation, uint64_t megabytes);

typedef struct AllocationSlot {
    const Allocation *allocation; /* NULL unless it is taken or waited for */
    uint64_t megabytes;
    bool is_taken;
    size_t node; /* its position in the allocation */
    struct AllocationSlot *next;
} AllocationSlot;

/* Waits for a CPU and that much memory on some node, behind those who came earlier. Fails only with
 * ERR_CANCELLED. Either way, *seat and *allocation must stay where they are until
 * allocation_slot_release. */
bool allocation_slot_take(Session *session, const Allocation *allocation, uint64_t megabytes,
                          AllocationSlot *slot, Error *err);
/* Also accepts an allocation slot that is all zero. */
void allocation_slot_release(AllocationSlot *slot);
