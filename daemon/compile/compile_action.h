/* Runs the graph of a compile with its passes side by side. */
#pragma once

#include "daemon/graph/client_side.h"
#include "daemon/plan/plan.h"

/* It has printed nothing when it fails with ERR_PASSTHROUGH. */
bool overlap_run(ClientSide *client, const Plan *plan, Error *err);
