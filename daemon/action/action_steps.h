/* The steps of action_perform, for action_batch.c. */
#pragma once

#include "daemon/action/action.h"

/* Whether the store has it. */
bool action_is_hit(Session *session, Action *action);
/* Sets `reused` if the remote has it. One that another request is busy with is left alone. `width`
 * is how many blobs may be fetched at once. */
void action_seek_remotely(Session *session, Action *action, size_t width);
bool action_perform_miss(Session *session, Action *action, Error *err);
