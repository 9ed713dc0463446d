/* Incremental and native mode under the old offload driver, whose job list names every tool. */
#pragma once

#include "daemon/graph/client_side.h"

/* Runs these prepared jobs as a DeviceLink. Where exact mode is needed it uses that, and the link
 * report says why. */
bool old_driver_link(ClientSide *client, JobRange range, bool uses_engine, Error *err);
