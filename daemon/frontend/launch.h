/* `syclink COMPILER ARGS`: runs a DPC++ driver's job list, with its device jobs as
 * cached actions. */
#pragma once

#include "daemon/request/session.h"

bool launch_command(Session *session, Error *err);
