/* Why a compile or a link hit or missed, and what would make it quicker. */
#pragma once

#include "daemon/commands/advice.h"
#include "daemon/commands/past_modules.h"
#include "daemon/program/kernel_names.h"
#include "daemon/request/builds.h"

typedef struct {
    const KeyInput *key_input;
    const char *how;
} Change;

typedef struct {
    LinkReport report; /* with its slowest job first */
    bool is_first;
    VEC(Change) changes;
    KernelChanges kernels;
    KernelNames names;
    SpanList critical_path;
    Build build;        /* that it ended; empty if an output was asked about */
    const char *advice; /* or NULL */
} Explanation;

/* Of the last command that made `output`, or with "" of the last build. Fails with ERR_INPUT. */
bool explanation_load(Session *session, const char *output, Explanation *explanation, Error *err);
