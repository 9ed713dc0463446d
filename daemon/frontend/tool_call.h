/* A command that clang-linker-wrapper is about to run, as a job like those of a driver's list. */
#pragma once

#include "daemon/graph/job.h"

typedef enum {
    CALL_DEVICE_JOB, /* we can do it */
    CALL_HOST_WORK,  /* the host link, or a look into its inputs */
    CALL_UNKNOWN,
} CallKind;

/* Fills in `job` for CALL_DEVICE_JOB. Its one output and its inputs are named by their paths inside
 * `temp_folder`. */
CallKind tool_call_read(Arena *arena, const Strings *call, const char *temp_folder, Job *job);
