/* What one observed run of a tool has read, beyond its inputs and what its identity covers. */
#pragma once

#include "daemon/exec/accesses.h"
#include "daemon/exec/tool.h"

typedef struct {
    Bytes reads;
    FileAccesses accesses; /* to all but its own inputs and outputs */
    const char *obstacle;  /* why the result cannot be stored; or NULL */
    const char *differing; /* a path at which the user has something else than it saw; or NULL */
    bool shows_wrapper;    /* it had a script, or a program that is not the vendor's */
    bool is_bare;          /* only the tool's own programs ran, and each call of getenv was seen */
    bool opens_relative_paths;
} ToolReads;

bool tool_reads_find(Session *session, const Tool *tool, const Observation *seen,
                     const Setup *setup, ToolReads *found, Error *err);
