/* Puts together the parts that all requests share. */
#pragma once

#include "daemon/request/services.h"

/* The settings and the policy must be set. Call services_stop after a failure too, and before the
 * arena ends. It waits for the uploads. */
bool services_start(Services *services, bool with_store, Arena *arena, Error *err);
void services_stop(Services *services);
