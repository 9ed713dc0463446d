/* Which results go to and from the remote cache. */
#pragma once

#include "cache/remote/remote.h"
#include "daemon/action/action.h"

/* Whole links, images and AOT compiles are shared. The steps between them are large, and are the
 * same on another machine only when the whole link is. */
bool action_is_shared(const Session *session, const Action *action);
/* A nested action always does, since it may stand for any amount of work. */
bool outweighs_round_trip(Remote *remote, const Action *action, uint64_t cost_us);
bool record_fits_remote(const Session *session, const Record *record);
