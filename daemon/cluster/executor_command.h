/* The command that carries one job to a node: the user's prefix and environment, changed so that
 * Slurm runs the job beside others, leaves its streams alone and exports only what finds the tool.
 */
#pragma once

#include "daemon/cluster/allocation.h"

typedef struct {
    Strings argv, env;
    Allocation allocation;
    Seat seat;
} ExecutorCommand;

/* May wait for room in the allocation, and fails only with ERR_CANCELLED. Either way, the caller
 * passes the seat to seat_leave once the command has ended. */
bool executor_command_prepare(Session *session, uint64_t memory, ExecutorCommand *command,
                              Error *err);
