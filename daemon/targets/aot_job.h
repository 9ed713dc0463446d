/* The action for one run of an AOT compiler, as both linkers and the shims make it. */
#pragma once

#include "daemon/exec/tool_job.h"

/* Like tool_job_action, but ocloc's work is cached for each device. */
Action *aot_job_action(Session *session, const char *label, const ToolJob *job);
