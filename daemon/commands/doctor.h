/* `syclink doctor`. The client has already checked its settings and the socket. */
#pragma once

#include "daemon/request/session.h"

bool doctor_command(Session *session, Error *err);
