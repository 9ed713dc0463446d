/* What one observed run of a tool has read, beyond its inputs and what its identity covers. */
#pragma once

#include "daemon/tools/sightings.h"
#include "daemon/tools/tool.h"

typedef struct {
    Bytes reads;
    const char *obstacle;  /* why the result cannot be stored; or NULL */
    const char *differing; /* a path at which the user has something else than it saw; or NULL */
    bool is_wrapped;       /* by a script or an unknown program, which may read any variable */
    bool opens_relative_paths;
    bool names_its_folder; /* its script mentions PWD */
} ToolReads;

/* Fills in the setup's `is_vendors` itself. */
bool tool_reads_find(Session *session, const Tool *tool, const Observation *seen, Setup setup,
                     ToolReads *found, Error *err);
