/* Which results go to and from the remote cache. */
#pragma once

#include "cache/remote/remote.h"
#include "daemon/action/action.h"
#include "daemon/remote/farm.h"

bool sharing_takes(const Session *session, const ActionKind *kind);
/* A nested action always does, since it may stand for any amount of work. */
bool outweighs_round_trip(Remote *remote, bool is_nested, uint64_t cost_us);
/* `max_size` is the setting remote_max_size. */
bool record_fits_remote(const Record *record, uint64_t max_size);
