/* Running clang-linker-wrapper itself, as exact mode must. It runs in the client, and pauses at
 * each tool that it starts. What we
 * recognise becomes a cached action, whose output we put where the wrapper expects it. The rest
 * it runs. A copy of it in a directory of shims would take 123 MB for each toolchain, and the shims
 * could not share one request's queue and record. */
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

typedef struct {
    /* If this is not 0, the linker does not run, and the caller gets the objects that the wrapper
     * has made for it. There are none if the wrapper has run the linker after all. */
    size_t objects_wanted;
    Blobs objects;
    Actions parts; /* that have done its tools' work */
} WrapperRun;

/* A job that fails is ERR_TOOL. Where some of the device work was done without us, the client's
 * `uncached` says why. */
bool linker_wrapper_run(ClientSide *client, const Job *job, WrapperRun *run, Error *err);
