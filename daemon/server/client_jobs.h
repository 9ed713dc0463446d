/* Work that the client does for the daemon, in its own folder and environment. A job that fails is
 * a status, not an error. For the session's own thread. */
#pragma once

#include "daemon/server/session.h"

/* A new private folder, which the client removes when it ends. */
bool client_temp_folder(Session *session, const char **path, Error *err);
/* Runs a program on the client's terminal, after what the session has printed so far. */
bool client_run(Session *session, const Strings *argv, int *status, Error *err);
/* Runs the client's original command with `flags` added, and that folder as its TMPDIR. */
bool client_probe(Session *session, const Strings *flags, int *status, Bytes *printed, Error *err);
