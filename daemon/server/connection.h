/* The loop's view of the server and its clients. Only the loop thread uses these.
 *
 * A Connection lives from accept until the close callback of its poll handle. That close starts
 * when the session's thread has been joined, or at once if there never was a session. */
#pragma once

#include "base/list.h"
#include "daemon/request/session.h"
#include "daemon/server/server.h"

#include <uv.h>

typedef struct Server Server;

typedef struct Connection {
    Server *server;
    uv_poll_t poll;
    Peer peer;
    uid_t user;
    FrameAssembler assembler;
    uint64_t accepted_at_ms;
    Session *session; /* NULL until the request has arrived */
    pthread_t thread;
    atomic_bool finished;
    TAILQ_ENTRY(Connection) place;
} Connection;

/* Its handles live until the last connection has closed after server_drain. */
struct Server {
    Services *services;
    ServerOptions options;
    uv_loop_t loop;
    uv_poll_t listener;
    uv_async_t session_finished;
    uv_timer_t tick;
    uv_signal_t terminate, interrupt;
    uv_work_t upkeep;
    bool upkeep_running, draining, closed;
    bool replaced, socket_lost, needs_trim;
    FileStamp socket_stamp, program_stamp;
    size_t connection_count;
    uint64_t last_active_ms;
    TAILQ_HEAD(, Connection) connections;
};

/* Takes over the socket. */
void connection_open(Server *server, int socket, uid_t user);
void connection_close(Connection *connection);
/* Sends a heartbeat, or drops a client that has not said what it wants in time. */
void connection_tick(Connection *connection);
/* Tells a client that has not been served yet to find another daemon. */
void connection_turn_away(Connection *connection);

/* Stops accepting clients, and ends the loop once the current ones are served. When `replaced`,
 * the store is given up at once, for the next daemon. */
void server_drain(Server *server, bool replaced);
/* Whether a client of another build should get another daemon. One that systemd or an administrator
 * started would only come back the same, unless its program has been upgraded. */
bool server_can_be_replaced(const Server *server);
void server_connection_closed(Server *server);
