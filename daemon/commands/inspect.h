#pragma once

#include "daemon/request/session.h"

/* `syclink inspect FILE [--extract DIR] [--json]` */
bool inspect_command(Session *session, Error *err);
