/* The new offload driver has one job for the whole link, clang-linker-wrapper, which decides as
 * it goes what tools to run. So it runs in the client, and pauses at each of them. What we
 * recognise becomes a cached action, whose output we put where the wrapper expects it. The rest
 * it runs. */
#pragma once

#include "daemon/graph/client_side.h"
#include "daemon/graph/graph.h"

/* A command that clang-linker-wrapper is about to run, as a job like those of a driver's list. */

typedef enum {
    CALL_DEVICE_JOB, /* we can do it */
    CALL_HOST_WORK,  /* the host link, or a look into its inputs */
    CALL_UNKNOWN,
} CallKind;

/* Fills in `job` for CALL_DEVICE_JOB. Its one output and its inputs are named by their paths inside
 * `temp_directory`. */
CallKind tool_call_read(Arena *arena, const Strings *call, const char *temp_directory, Job *job);

/* Where some of the device work was done without us, *uncached says why; it is otherwise left as it
 * is. A job that fails is ERR_TOOL. */
bool linker_wrapper_run(ClientSide *client, const Job *job, const char **uncached, Error *err);
