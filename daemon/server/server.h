/* The event loop. It accepts clients and reads their messages, and never waits for a client or a
 * tool: each request gets a thread. It does touch the disk in small ways: to look at its socket and
 * its own program, and to remove what little a finished request has left. */
#pragma once

#include "daemon/request/services.h"

typedef struct {
    int listener;          /* -1 to serve only the connection on standard input */
    bool is_activated;     /* the listener is systemd's, and outlives us */
    unsigned idle_seconds; /* 0: never exit for lack of requests */
    const char *socket;    /* where the listener is: the main socket, or that of a confinement */
} ServerOptions;

/* Returns once the server was told to stop, or was idle, and has finished its work.
 * Takes over the listener, or that connection. */
void server_run(Services *services, ServerOptions options);
