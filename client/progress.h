/* One line on a terminal, for a link that takes over a second. */
#pragma once

#include "proto/messages.h"

typedef struct {
    bool is_wanted, is_shown;
    int64_t started_ns, phase_started_ns;
    char phase[32];
    uint32_t done, total;
} Progress;

/* False under make, ninja or a pipe. */
bool progress_suits_terminal(void);
bool progress_update(Progress *progress, const Frame *message, Error *err);
enum { PROGRESS_REDRAW_MS = 250 };
void progress_draw(Progress *progress);
void progress_erase(Progress *progress);
