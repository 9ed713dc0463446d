/* The command that carries one job to a node: the user's prefix and environment, changed so that
 * Slurm runs the job beside others, leaves its streams alone and exports only what finds the
 * tool. */
#pragma once

#include "base/list.h"
#include "daemon/request/session.h"

/* The `srun` in an executor's prefix. */
typedef struct {
    bool is_present;
    Strings before;      /* up to and with `srun`; without one, the whole prefix */
    Strings options;     /* the user's, less those that change the streams */
    Strings after;       /* a command that srun is to run ours with */
    const char *exports; /* the value of --export, which is not among the options; or NULL */
    bool sets_memory, names_job, picks_nodes;
} SrunPrefix;

SrunPrefix srun_prefix_read(Arena *arena, const Strings *words);
/* All the words again. `node` is a position in the allocation, or NULL to let Slurm choose. */
Strings srun_prefix_write(Arena *arena, const SrunPrefix *prefix, uint64_t megabytes,
                          const size_t *node);

typedef struct {
    uint64_t cpus;
    uint64_t megabytes; /* 0 where Slurm does not say */
} AllocatedNode;

/* The Slurm allocation that a build runs in. */
typedef struct {
    const char *id; /* NULL outside an allocation */
    bool is_held_by_build;
    VEC(AllocatedNode) nodes; /* none where Slurm does not say */
} Allocation;

/* An srun that has made the allocation itself does not tell its memory. The build then runs on one
 * of the nodes, so `megabytes_here` stands for each. */
Allocation allocation_read(Arena *arena, const Strings *env, uint64_t megabytes_here);

typedef struct AllocationSlot {
    const Allocation *allocation; /* NULL unless it is taken or waited for */
    uint64_t megabytes;
    bool is_taken;
    size_t node; /* its position in the allocation */
    TAILQ_ENTRY(AllocationSlot) place;
} AllocationSlot;

typedef struct {
    Strings argv, env;
    Allocation allocation;
    AllocationSlot slot;
} ExecutorCommand;

/* May wait for room in the allocation, and fails only with ERR_CANCELLED. Either way, the caller
 * passes the slot to allocation_slot_release once the command has ended. */
bool executor_command_prepare(Session *session, uint64_t memory, ExecutorCommand *command,
                              Error *err);
/* Also accepts an allocation slot that is all zero. */
void allocation_slot_release(AllocationSlot *slot);
