/* Many actions at once. Hits are found first, and the misses run in parallel, the longest first. */
#pragma once

#include "daemon/action/action.h"

bool actions_perform(Session *session, const Actions *actions, Error *err);

/* Told of each action that has succeeded, one at a time and on any thread. What it adds to `ready`
 * joins the queue. */
typedef bool ActionDone(void *context, Action *action, Actions *ready, Error *err);

/* Returns when nothing is left. After a failure no more are started, and the error is that of the
 * failed action that was started first. */
bool actions_perform_growing(Session *session, const Actions *first, ActionDone *on_done,
                             void *context, Error *err);
