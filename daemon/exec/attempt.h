/* One run of a tool's job, in one of two places. A tool that fails is a result, not an error. */
#pragma once

#include "base/process.h"
#include "daemon/exec/accesses.h"
#include "daemon/exec/tool_job.h"

typedef struct {
    RunResult result;
    bool is_observed;
    Observation seen;
    Setup setup;
    const char *directory; /* of its inputs and outputs */
} Attempt;

/* A new directory, by its real path, since that is what the observer reports. */
bool attempt_make_directory(Scratch *scratch, Arena *arena, const char **directory, Error *err);
/* All that a run has written to a file of ours; nothing if that cannot be read. */
Bytes attempt_read_capture(Arena *arena, int fd);

/* Runs any command as the daemon's child, unless it cannot be observed. Of `spawn`, only the
 * arguments, the environment and the directory count. */
bool attempt_observed(Arena *arena, Spawn spawn, const WriteSandbox *sandbox, RunLimits limits,
                      Attempt *attempt, Error *err);

/* In a scratch directory of the daemon's, in parallel with others. The tool is stopped before it
 * has any effect elsewhere, and is not started at all if it cannot be observed. */
bool attempt_apart(Session *session, const ToolJob *job, Attempt *attempt, Error *err);
/* The files that it has left beside its inputs, sorted by name. */
bool attempt_apart_outputs(Session *session, const ToolJob *job, const Attempt *attempt,
                           NamedBlobs *outputs, Error *err);

typedef enum {
    CLIENT_SANDBOXED,  /* like attempt_apart(): in parallel, and with no effect elsewhere */
    CLIENT_ALONE,      /* observed where that is possible */
    CLIENT_UNOBSERVED, /* and alone */
} ClientMode;

/* In the client, as the driver would run it: with the user's directory, limits and mounts, and with
 * its files in the user's TMPDIR. */
bool attempt_in_client(Session *session, const ToolJob *job, ClientMode mode, Attempt *attempt,
                       Error *err);
bool attempt_in_client_outputs(Session *session, const ToolJob *job, const Attempt *attempt,
                               NamedBlobs *outputs, Error *err);
