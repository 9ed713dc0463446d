/* `syclink status`, and `syclink start`, which shows the same. */
#pragma once

#include "daemon/request/session.h"

bool status_command(Session *session, Error *err);
