#include "daemon/program/problems.h"

enum { PROBLEMS_SHOWN = 8 };

bool problems_report(Arena *arena, const Strings *problems, Error *err)
{
    if (!problems->count)
        return true;
    Strings shown = *problems;
    const char *more = "";
    if (shown.count > PROBLEMS_SHOWN) {
        more = text_format(arena, "\n  and %zu more like these", shown.count - PROBLEMS_SHOWN);
        shown.count = PROBLEMS_SHOWN;
    }
    return fail(err, ERR_INPUT, "%s%s", strings_join(arena, &shown, "\nsyclink: error: "), more);
}
