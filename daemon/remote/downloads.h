/* Taking an action's result from the remote cache, within the time that a link may lose to it. */
#pragma once

#include "daemon/remote/remote_use.h"

/* On a hit, fills in the action's result, with its outputs checked and pinned. Anything else is a
 * miss. `width` is how many blobs it may fetch at once. */
bool download_result(Session *session, Action *action, size_t width);
