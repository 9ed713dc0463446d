/* Takes what one run of a pass has left, and judges whether it can count and be stored. */
#pragma once

#include "daemon/compile/integration.h"
#include "daemon/exec/attempt.h"

typedef struct {
    RunResult run;
    Blob *output;             /* these two only if it has succeeded */
    Integration files;        /* that a device pass has written */
    const char *dependencies; /* the text of its dependency file, or NULL */
    Bytes reads;
    const char *obstacle; /* why its result cannot be stored, as in "reads the clock"; or NULL */
    bool saw_other_files; /* than the client has at those paths now */
    bool read_clock;
    bool was_resumed;
    uint64_t saved_ms;    /* by that */
    bool parks_too_early; /* for a header that is no longer being edited */
} PassResult;

/* Errors in the source are a result. Anything with which the driver would have done otherwise is
 * ERR_PASSTHROUGH. */
bool pass_result_take(Session *session, const Compile *compile, const Job *pass,
                      const Attempt *attempt, bool is_in_client, PassResult *result, Error *err);

typedef struct {
    const char *path;
    bool is_in_client;
} PassDirectory;

/* Both are NULL unless both can be read. */
Integration pass_read_files(Session *session, PassDirectory directory);
