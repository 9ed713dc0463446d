/* Running under systemd. Without libsystemd at build time, the daemon is never activated. */
#pragma once

#include "base/error.h"

/* Such as "READY=1". */
void systemd_notify(const char *state);
/* The socket that systemd has passed, or -1. */
bool systemd_take_listener(int *listener, Error *err);
