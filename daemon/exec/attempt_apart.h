/* Running a tool's job in a scratch folder of the daemon's, in parallel with others. It is stopped
 * before it has any effect elsewhere, and is not started at all if it cannot be observed. */
#pragma once

#include "daemon/exec/attempt.h"

bool attempt_apart(Session *session, const ToolJob *job, ObserveMode mode, Attempt *attempt,
                   Error *err);
/* The files that it has left beside its inputs, sorted by name. */
bool attempt_apart_outputs(Session *session, const ToolJob *job, const Attempt *attempt,
                           NamedBlobs *outputs, Error *err);
