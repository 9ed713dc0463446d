/* What the driver would do for the user's command. */
#pragma once

#include "daemon/graph/prefetch.h"

/* Fills in the client's plan. That is remembered, if all that decided it is unchanged, or else
 * asked for, with a link's speculation begun meanwhile. The session's environment is then the one
 * that the driver would give its jobs. */
bool plan_get(ClientSide *client, Prefetch *prefetch, Error *err);
