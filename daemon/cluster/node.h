#pragma once

#include "daemon/request/services.h"

/* `syclinkd --node`: reads one AOT job from standard input, runs it if this machine's toolchain is
 * the same, and writes the result to standard output. It stops when its input closes. */
bool node_serve(Services *services, Error *err);
