/* Puts together the parts that all requests share. */
#pragma once

#include "daemon/request/services.h"

/* The settings and the policy must be set. A failure leaves nothing to stop. Otherwise call
 * services_stop, which waits for the uploads, before the arena ends. */
bool services_start(Services *services, bool with_store, Arena *arena, Error *err);
void services_stop(Services *services);
