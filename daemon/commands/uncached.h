/* `uncached COUNTER OUTPUT REASON START_NS`: the client tells of a SYCL link that began then, and
 * went without the daemon. */
#pragma once

#include "daemon/request/session.h"

bool uncached_command(Session *session, Error *err);
