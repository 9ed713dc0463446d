/* The front end for the new offload driver, whose whole link is one job, clang-linker-wrapper. */
#pragma once

#include "daemon/graph/client_side.h"

/* Does that job, with the host link. It may set the client's `uncached`. */
bool new_driver_link(ClientSide *client, const Job *wrapper, LinkMode mode, Error *err);
