/* One run of a tool's job. A tool that fails is a result, not an error. */
#pragma once

#include "base/process.h"
#include "daemon/exec/sightings.h"
#include "daemon/exec/tool_job.h"

typedef struct {
    RunResult result;
    bool is_observed;
    Observation seen;
    Setup setup;
    const char *folder; /* of its inputs and outputs */
} Attempt;
