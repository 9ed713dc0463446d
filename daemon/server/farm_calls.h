/* Joins the farm to the road. */
#pragma once

#include "daemon/request/services.h"

/* Sets `farm` and `farm_calls`. The store, if there is one, must be open. */
void farm_start(Services *services);
/* Waits for the uploads. Also for a farm that never started. */
void farm_stop(Services *services);
