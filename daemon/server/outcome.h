#pragma once

#include "daemon/server/session.h"

/* Counts a finished link as a hit, a miss or an error. Returns `ok`. */
bool outcome_record(Session *session, bool ok, const Error *err);
