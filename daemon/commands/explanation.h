/* All that `syclink explain` can tell of one link. */
#pragma once

#include "daemon/commands/changed_kernels.h"
#include "daemon/commands/critical_path.h"

typedef struct {
    const KeyInput *key_input;
    const char *how;
} Change;

typedef struct {
    LinkReport report; /* with its slowest job first */
    bool is_first;
    VEC(Change) changes;
    KernelChanges kernels;
    SpanList critical_path;
    const char *advice; /* or NULL */
} Explanation;

/* Of the last link of `output`, or with "" of the last link of all. Fails with ERR_INPUT. */
bool explanation_load(Session *session, const char *output, Explanation *explanation, Error *err);
