/* The link's own objects and libraries, as far as the driver looks into them: what kind of file
 * each is, and which bundles it holds. Their code does not matter to the plan, so an edit keeps it.
 */
#pragma once

#include "daemon/graph/bundles.h"
#include "daemon/graph/job.h"
#include "proto/observation.h"

typedef struct {
    Strings bundles;          /* objects and archives */
    Strings shared_libraries; /* of which only the header is read */
} PlanInputs;

/* Moves these out of the sights, of which the others count by their whole content. `is_vendors`
 * tells the driver's own programs from any others, which may read anything in a file. */
bool plan_inputs_take(Bundles *bundles, const Jobs *jobs, const bool *is_vendors, Sights *sights,
                      PlanInputs *inputs, Error *err);
bool plan_inputs_digest(Bundles *bundles, const PlanInputs *inputs, Digest *digest, Error *err);
