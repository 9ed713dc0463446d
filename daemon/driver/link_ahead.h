/* Starting the device work of an object's links while its host pass still runs. */
#pragma once

#include "daemon/driver/compile.h"
#include "daemon/driver/host_jobs.h"

/* The device passes must have ended. Fails only if the client cannot be asked. */
bool link_ahead(Host *host, const Compile *compile, Error *err);
