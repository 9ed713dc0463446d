/* Running a tool's job in the client, one job at a time: with the user's folder, limits and view of
 * the disk, and with its files in the user's TMPDIR, as the driver would run it. */
#pragma once

#include "daemon/exec/attempt.h"

bool attempt_in_client(Session *session, const ToolJob *job, bool observe, Attempt *attempt,
                       Error *err);
bool attempt_in_client_outputs(Session *session, const ToolJob *job, const Attempt *attempt,
                               NamedBlobs *outputs, Error *err);
