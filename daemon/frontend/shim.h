#pragma once

#include "daemon/request/session.h"

/* One run of ocloc or opencl-aot, which is the first argument, through the cache. */
bool shim_command(Session *session, Error *err);
