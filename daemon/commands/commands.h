/* What a request can ask for. */
#pragma once

#include "daemon/request/session.h"

/* Runs the session's command and sends its last message. */
void command_serve(Session *session);
/* Ends a conversation with an error and exit status 1. Does not wait. */
void command_refuse(Peer *peer, const char *message);
/* Likewise, but tells the client to do the job without us. */
void command_pass_through(Peer *peer, const char *reason);
/* Such a command needs no store and replaces no daemon, and a client of any build may send it. */
bool command_is_about_daemon(const char *name);
