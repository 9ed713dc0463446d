#include "daemon/commands/critical_path.h"

static uint64_t end_of(const Span *span)
{
    return span->start_us + span->duration_us;
}

static int latest_end_first(const void *left, const void *right)
{
    uint64_t a = end_of(*(const Span *const *)left), b = end_of(*(const Span *const *)right);
    return (a < b) - (a > b);
}

SpanList critical_path_of(Arena *arena, const LinkReport *report)
{
    SpanList all = { 0 }, backwards = { 0 }, path = { 0 };
    vec_each (span, &report->spans)
        vec_push(arena, &all, span);
    vec_sort(&all, latest_end_first);
    uint64_t began_us = UINT64_MAX;
    vec_each (span, &all)
        if (end_of(*span) <= began_us) {
            vec_push(arena, &backwards, *span);
            began_us = (*span)->start_us;
        }
    for (size_t i = backwards.count; i > 0; i--)
        vec_push(arena, &path, backwards.items[i - 1]);
    return path;
}
