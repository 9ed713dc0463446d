#include "daemon/program/problems.h"

enum { PROBLEMS_SHOWN = 8 };

bool problems_report(Arena *arena, const Strings *problems, Error *err)
{
    if (!problems->count)
        return true;
    Strings shown = *problems;
    shown.count = shown.count < PROBLEMS_SHOWN ? shown.count : PROBLEMS_SHOWN;
    size_t hidden = problems->count - shown.count;
    return fail(err, ERR_INPUT, "%s%s", strings_join(arena, &shown, "\nsyclink: error: "),
                hidden ? text_format(arena, "\n  and %zu more like these", hidden) : "");
}
