/* One client of the loop. Only the loop thread uses these.
 *
 * A Connection lives from accept until the close callback of its poll handle. That close starts
 * when the session's thread has been joined, or at once if there never was a session. */
#pragma once

#include "base/list.h"
#include "daemon/request/session.h"

#include <uv.h>

typedef struct Connections Connections;

typedef struct Connection {
    Connections *all;
    uv_poll_t poll;
    Peer peer;
    uid_t user;
    FrameAssembler assembler;
    uint64_t accepted_at_ms;
    Session *session; /* NULL until the request has arrived */
    pthread_t thread;
    atomic_bool finished; /* its thread has, and can be joined */
    TAILQ_ENTRY(Connection) place;
} Connection;

/* The open connections, and what they need of the server. */
struct Connections {
    Services *services;
    uv_loop_t *loop;
    uv_async_t *session_finished; /* sent when a connection's `finished` is set */
    uint64_t last_request_ms;     /* when it ended, by the loop's clock */
    bool draining;                /* no more clients are accepted */
    size_t count;
    TAILQ_HEAD(, Connection) list;

    void *server; /* for these three */
    /* Stops accepting clients, and ends the loop once the current ones are served. When `replaced`,
     * the store is given up at once, for the next daemon. */
    void (*drain)(void *server, bool replaced);
    bool (*can_be_replaced)(const void *server);
    void (*on_closed)(void *server);
};

/* Takes over the socket. */
void connection_open(Connections *all, int socket, uid_t user);
void connection_close(Connection *connection);
/* Sends a heartbeat, or drops a client that has not said what it wants in time. */
void connection_tick(Connection *connection);
/* Tells a client that has not been served yet to find another daemon. */
void connection_turn_away(Connection *connection);
