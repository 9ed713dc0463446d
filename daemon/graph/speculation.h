/* What another core does while the driver lists its jobs: it hashes the toolchain, and may run the
 * first job on a guess. None of it counts unless the plan turns out to want it. */
#pragma once

#include "daemon/graph/head_start.h"
#include "daemon/graph/preload.h"

/* Start one with only `guesses_link` set. */
typedef struct {
    bool guesses_link; /* worth it only in a mode that runs the driver's own llvm-link */
    Preload preload;
    HeadStart *head_start; /* NULL when no guess was made */
} Speculation;

void speculation_begin(Speculation *speculation, const Invocation *invocation);
/* Also for one that never began. */
void speculation_end(Speculation *speculation);
