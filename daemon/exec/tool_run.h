/* Running a tool's job so that it behaves as it would for the user, and knowing what it read. */
#pragma once

#include "daemon/exec/tool_job.h"

/* For a run that only shows how the installed tool behaves. */
extern const ActionKind self_test_kind;

/* Copies `job`. ERR_TOOL, with the tool's status, means that it has failed for the user as well. */
Action *tool_job_action(Session *session, const ActionKind *kind, const char *label,
                        const ToolJob *job);
