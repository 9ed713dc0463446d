/* Runs the graph of a compile with its passes side by side. */
#pragma once

#include "daemon/graph/host_jobs.h"
#include "daemon/plan/plan.h"

/* It has printed nothing when it declines. */
bool overlap_run(Host *host, const Plan *plan, Error *err);
