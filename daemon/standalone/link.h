/* `syclink link`: the standalone linker. */
#pragma once

#include "daemon/request/session.h"

/* Serves the session's request, whose arguments are the link's. A wrong command line or program
 * fails with ERR_INPUT. */
bool link_command(Session *session, Error *err);
