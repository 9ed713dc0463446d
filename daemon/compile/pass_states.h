/* Decides when each pass of a compile may run, and which of its runs counts. It runs nothing.
 *
 * Passes start in the driver's order, and the host pass is the last. It needs the header and the
 * footer that the last device pass writes. It is given the real ones if they are known, and
 * otherwise the last compile's, as a guess. A host pass whose files turn out to differ from the
 * real ones waits for its turn again, and so does one that fails on a guess. So the host pass that
 * counts has run on what the driver would have given it. */
#pragma once

#include "daemon/compile/integration.h"

typedef enum { PASS_WAITING, PASS_RUNNING, PASS_SUCCEEDED, PASS_FAILED } PassState;

typedef struct {
    PassState *of;
    size_t host;       /* the number of the last pass */
    Integration guess; /* unknown once it has been dropped */
    Integration real;
    Integration given; /* to the host pass */
    bool is_guessing;  /* the host pass was given `guess`, and not `real` */
    bool has_dropped_guess;
} PassStates;

/* There are at least two passes. `guess` may be unknown. */
PassStates pass_states_create(Arena *arena, size_t count, Integration guess);
/* One device pass, whose host pass has succeeded in another compile. */
PassStates pass_states_without_host(Arena *arena);

bool pass_may_start(const PassStates *states, size_t pass);
/* For the host pass, this chooses `given`. */
void pass_start(PassStates *states, size_t pass);
/* False if this run does not count, so that the pass waits again. */
bool pass_end(PassStates *states, size_t pass, bool has_succeeded);
/* The last device pass has written these files, which a guess must equal `as_seen`. A host pass
 * that is running may be waiting afterwards: it must then be stopped, and ended, before it starts
 * again. */
void pass_states_learn_files(PassStates *states, Integration real, Integration as_seen);

/* After all passes have succeeded: has the host pass wait again, for the real files. */
void pass_states_repeat_host(PassStates *states);

/* The first pass that has not succeeded; past the host's if all have. */
size_t pass_states_first_unfinished(const PassStates *states);
/* Whether all have succeeded, or the driver would have stopped at one that has failed. */
bool pass_states_are_decided(const PassStates *states);
