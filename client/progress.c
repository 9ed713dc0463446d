#include "client/progress.h"

#include "base/clock.h"

#include <stdio.h>
#include <unistd.h>

bool progress_suits_terminal(void)
{
    const char *terminal = getenv("TERM");
    return isatty(STDERR_FILENO) && !getenv("MAKELEVEL")
        && !(terminal && text_equal(terminal, "dumb")) && tcgetpgrp(STDERR_FILENO) == getpgrp();
}

bool progress_update(Progress *progress, const Frame *message, Error *err)
{
    LOCAL_ARENA(arena);
    const StageProgress *stage = message_unpack(message, arena, &stage_progress__descriptor, err);
    if (!stage)
        return false;
    snprintf(progress->phase, sizeof progress->phase, "%s", stage->kind);
    progress->done = stage->done;
    progress->total = stage->total;
    if (!progress->done)
        progress->phase_started_ns = monotonic_ns();
    return true;
}

void progress_draw(Progress *progress)
{
    int64_t now = monotonic_ns();
    if (!progress->is_wanted || now - progress->started_ns < NS_PER_SECOND)
        return;
    char left[48] = "";
    if (progress->done && progress->done < progress->total) {
        double seconds_each = (double)(now - progress->phase_started_ns) / 1e9 / progress->done;
        double seconds_left = seconds_each * (progress->total - progress->done);
        snprintf(left, sizeof left, ", about %.0f s left", seconds_left + 0.5);
    }
    if (progress->done < progress->total)
        fprintf(stderr, "\rsyclink: %s %u of %u done%s\033[K", progress->phase, progress->done,
                progress->total, left);
    else
        fprintf(stderr, "\rsyclink: linking device code, %.0f s\033[K",
                (double)(now - progress->started_ns) / 1e9);
    progress->is_shown = true;
}

void progress_erase(Progress *progress)
{
    if (progress->is_shown)
        fputs("\r\033[K", stderr);
    progress->is_shown = false;
}
