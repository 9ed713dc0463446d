/* Starting the device work of an object's links while its host pass still runs. */
#pragma once

#include "daemon/compile/compile.h"
#include "daemon/graph/client_side.h"
#include "daemon/request/known_links.h"

/* The links that use the compile's old object; none if the daemon has no slot to spare. It may
 * wait for a slot, so it must be called before the compile takes its own place in the budget. */
KnownLinks link_prefetch_find(Session *session, const Compile *compile);
/* `device_code` has the output of each device pass. Fails only if the client cannot be asked. */
bool link_prefetch_start(ClientSide *client, const Compile *compile, const Blobs *device_code,
                         const KnownLinks *links, Error *err);
