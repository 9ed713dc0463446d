/* The action for one run of an AOT compiler, as both linkers and the shims make it. */
#pragma once

#include "daemon/exec/tool_job.h"

/* What the installed ocloc adds to the name after -output. Some add ".bin", depending on that
 * name's extension and on whether there is one device or a list. This finds the suffix that `job`
 * would give to `name`, often "". The job's first input is its SPIR-V, and its -output is its
 * required output. Fails with ERR_TOOL where ocloc does not show it. */
bool ocloc_output_suffix(Session *session, const ToolJob *job, const char *name,
                         const char **suffix, Error *err);

/* Like tool_job_action, but ocloc's work is cached for each device. */
Action *aot_job_action(Session *session, const char *label, const ToolJob *job);
