/* The front end for the new offload driver, whose whole link is one job, clang-linker-wrapper. */
#pragma once

#include "daemon/graph/client_side.h"

/* Does that job, with the host link. Where some of the device work was done without us, *uncached
 * says why; it is otherwise left as it is. */
bool new_driver_link(ClientSide *client, const Job *wrapper, LinkMode mode, const char **uncached,
                     Error *err);
