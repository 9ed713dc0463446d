/* From the driver's commands to jobs with roles, inputs and outputs. */
#pragma once

#include "daemon/graph/graph.h"
#include "daemon/request/policy.h"
#include "daemon/request/session.h"

/* Jobs for NVIDIA and AMD read the library libspirv. Under -###, DPC++ 2025.3 names the first
 * place where it might be without looking there, while a real run searches on. So we search too. */

/* Rewrites each such path in the jobs, by what the client sees now. Fails with ERR_PASSTHROUGH if
 * there is no library. */
bool libspirv_find(Session *session, Jobs *jobs, Error *err);

/* Fails with ERR_PASSTHROUGH on whatever is not understood. */
bool jobs_from_list(Arena *arena, const JobList *list, const Policy *policy, Jobs *jobs,
                    Error *err);
bool jobs_have_device_link(const Jobs *jobs);
