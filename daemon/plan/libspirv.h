/* Jobs for NVIDIA and AMD read the library libspirv. Under -###, DPC++ 2025.3 names the first place
 * where it might be without looking there, while a real run searches on. So we search too. */
#pragma once

#include "daemon/graph/job.h"
#include "daemon/request/session.h"

/* Rewrites each such path in the jobs, by what the client sees now. Declines if there is no
 * library. */
bool libspirv_find(Session *session, Jobs *jobs, Error *err);
