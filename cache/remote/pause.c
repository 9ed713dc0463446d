#include "cache/remote/pause.h"

#include "base/clock.h"

#include <stdio.h>

enum { DOUBLINGS = 6 };
#define FIRST_PAUSE_NS (10 * NS_PER_SECOND)
#define LONGEST_PAUSE_NS (FIRST_PAUSE_NS << DOUBLINGS)

static void extend(Pause *pause, int64_t now_ns)
{
    unsigned doublings = pause->count < DOUBLINGS ? pause->count : DOUBLINGS;
    pause->until_ns = now_ns + (FIRST_PAUSE_NS << doublings);
    pause->count++;
}

bool pause_holds(const Pause *pause, int64_t now_ns)
{
    return pause->is_on && (pause->needs_probe || now_ns < pause->until_ns);
}

bool pause_begin(Pause *pause, const char *cause, int64_t now_ns)
{
    if (pause_holds(pause, now_ns))
        return false;
    /* Trouble that has long been over does not count against it. */
    if (now_ns - pause->until_ns > LONGEST_PAUSE_NS)
        pause->count = 0;
    pause->is_on = true;
    extend(pause, now_ns);
    snprintf(pause->cause, sizeof pause->cause, "%s", cause);
    return true;
}

void pause_end(Pause *pause)
{
    pause->is_on = false;
}

bool pause_claim_probe(Pause *pause, int64_t now_ns)
{
    if (!pause->is_on || now_ns < pause->until_ns)
        return false;
    extend(pause, now_ns);
    return true;
}
