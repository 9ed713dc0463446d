/* Every action is executed in the same steps:
 *
 *     in the store? -> already running? (wait for it) -> in the remote cache?
 *         -> can it be derived from another result?
 *         -> run it on the cluster or in a slot -> store it, and upload it
 *
 * A failure is never stored. queue.h executes many actions at once.
 *
 * A prefetch is the same action, performed on a guess. The real one finds its result in the store,
 * or waits for it, like anyone else's. Only then does the request count that work as its own. */
#pragma once

#include "daemon/action/action.h"

bool action_perform(Session *session, Action *action, Error *err);
/* Only looks in the store and the remote cache. It waits for nobody, and counts no reuse. */
bool action_find(Session *session, Action *action);

/* action_perform in three parts. The first two set `reused` when they find the result. */
void action_seek_locally(Session *session, Action *action);
/* One that another request is busy with is left alone. `width` is how many blobs may be fetched at
 * once. */
void action_seek_remotely(Session *session, Action *action, size_t width);
bool action_perform_miss(Session *session, Action *action, Error *err);
