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
void progress_update(Progress *progress, const Frame *message);
/* Keeps the line current until the socket is readable, or for as long as a daemon may be silent. */
void progress_show_while_waiting(Progress *progress, int socket);
void progress_erase(Progress *progress);
