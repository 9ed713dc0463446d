/* Where the time of a link went, and what would make one like it quicker. */
#pragma once

#include "daemon/request/session.h"

typedef VEC(const Span *) SpanList;

/* The chain of jobs that decided how long a link took: the one that ended last, the one that ended
 * last before that began, and so on, in the order of time. Each waited for the one before, be it
 * for its output or for its slot. */
SpanList critical_path_of(Arena *arena, const LinkReport *report);

/* A sentence or two about the largest part of its time, with the figure. NULL unless the link
 * succeeded through the cache. */
const char *advice_for(Session *session, const LinkReport *report, const SpanList *critical_path);
/* The end of a sentence that starts "The compile ". */
const char *advice_for_compile(Arena *arena, const LinkReport *report, uint32_t passes_resumed);
