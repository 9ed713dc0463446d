/* What the driver would do for the user's command. */
#pragma once

#include "daemon/graph/bundles.h"
#include "daemon/graph/graph.h"
#include "daemon/graph/prefetch.h"

typedef struct {
    Jobs jobs;
    const char *warnings;      /* the driver's own */
    bool was_asked_unobserved; /* so no job in the client can be observed either */
} Plan;

/* Remembered, if all that decided it is unchanged, or else asked for, with a link's speculation
 * begun meanwhile. The session's environment is then the one that the driver would give
 * its jobs. */
bool plan_get(const Invocation *invocation, Bundles *bundles, Prefetch *prefetch, Plan *plan,
              Error *err);
