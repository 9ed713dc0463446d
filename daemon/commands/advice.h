/* What would make a link like this one quicker. */
#pragma once

#include "daemon/commands/critical_path.h"
#include "daemon/request/session.h"

/* A sentence or two about the largest part of its time, with the figure. NULL unless the link
 * succeeded through the cache. */
const char *advice_for(Session *session, const LinkReport *report, const SpanList *critical_path);
