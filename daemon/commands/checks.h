/* What `syclink doctor` finds out about the remote cache and the executor, by using them. */
#pragma once

#include "daemon/request/session.h"

void farm_check(Session *session);
