#pragma once

#include "daemon/request/session.h"

/* `syclink explain [OUTPUT] [--json] [--trace FILE]` */
bool explain_command(Session *session, Error *err);
