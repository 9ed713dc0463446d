/* Events about links and jobs, streamed to each `syclink status --follow`. Any thread. */
#pragma once

#include "daemon/request/session.h"

#include <jansson.h>

/* Never waits: a follower that falls far behind loses events. Releases `details`, which may be
 * NULL. */
void activity_publish(Session *session, const char *event, json_t *details);
/* Prints events until the session is cancelled. */
bool activity_follow(Session *session, bool as_json, Error *err);
