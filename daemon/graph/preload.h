/* On a new machine, hashing the toolchain takes longer than the rest of a remote hit. It therefore
 * starts while the driver is still listing its jobs, on the tools that it is likely to name. */
#pragma once

#include "daemon/request/session.h"

typedef struct {
    Session *session;
    Strings paths;
    pthread_t thread;
    bool is_running;
    atomic_bool is_unwanted;
} Preload;

void preload_start(Preload *preload, Session *session, const char *compiler);
/* Also for one that was never started. */
void preload_end(Preload *preload);
