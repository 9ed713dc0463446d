/* The chain of jobs that decided how long a link took. */
#pragma once

#include "daemon/request/link_report.h"

typedef VEC(const Span *) SpanList;

/* The job that ended last, the one that ended last before that began, and so on, in the order of
 * time. Each waited for the one before, be it for its output or for its slot. */
SpanList critical_path_of(Arena *arena, const LinkReport *report);
