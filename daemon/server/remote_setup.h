/* Connects the remote cache and the cluster to execute.c. */
#pragma once

#include "daemon/request/services.h"

/* Sets `remote_service` and `remote_calls`. The store, if there is one, must be open. */
void remote_setup_start(Services *services);
/* Waits for the uploads. Also takes a service that never started. */
void remote_setup_stop(Services *services);
