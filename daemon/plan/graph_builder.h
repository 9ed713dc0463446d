/* From the driver's commands to jobs with roles, inputs and outputs. */
#pragma once

#include "daemon/graph/job.h"
#include "daemon/request/policy.h"

/* Fails with ERR_DECLINED on whatever is not understood. */
bool jobs_from_list(Arena *arena, const JobList *list, const Policy *policy, Jobs *jobs,
                    Error *err);
bool jobs_have_device_link(const Jobs *jobs);
