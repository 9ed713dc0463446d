/* Running a tool's job so that it behaves as it would for the user, and knowing what it read. */
#pragma once

#include "daemon/tools/tool_job.h"

/* The ActionRun of a ToolJob. ERR_TOOL means that the job has failed for the user as well. */
bool tool_run(Session *session, Action *action, Error *err);
