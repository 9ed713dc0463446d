#pragma once

#include "base/error.h"

/* One line on the daemon's standard error: daemon.log in the store, a terminal or systemd's
 * journal. */
PRINTF_LIKE(1) void log_line(const char *format, ...);
