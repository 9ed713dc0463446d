/* `uncached COUNTER OUTPUT REASON`: the client tells of a SYCL link that goes without the daemon.
 */
#pragma once

#include "daemon/request/session.h"

bool uncached_command(Session *session, Error *err);
