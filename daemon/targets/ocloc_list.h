/* An ocloc job for a list, family or range of devices. */
#pragma once

#include "daemon/exec/tool_job.h"

/* Its result and its failures are those of the job's own action. */
Action *ocloc_list_action(Session *session, const char *label, const ToolJob *job);
