/* What a request can ask for. */
#pragma once

#include "daemon/request/session.h"

/* Runs the session's command and sends its last message. */
void command_serve(Session *session);
/* Such a command needs no store and replaces no daemon, and a client of any build may send it. */
bool command_is_about_daemon(const char *name);
