#include "daemon/server/server.h"

#include "base/files.h"
#include "base/list.h"
#include "base/system_calls.h"
#include "cache/store_turns.h"
#include "cache/store_upkeep.h"
#include "daemon/action/slot.h"
#include "daemon/commands/commands.h"
#include "daemon/compile/parked_compiles.h"
#include "daemon/exec/engine_pool.h"
#include "daemon/remote/remote_use.h"
#include "daemon/remote/uploads.h"
#include "daemon/request/client_paths.h"
#include "daemon/request/policy.h"
#include "daemon/request/session.h"
#include "daemon/schedule/flights.h"
#include "daemon/schedule/workers.h"
#include "daemon/server/systemd.h"
#include "proto/socket.h"

#include <assert.h>
#include <errno.h>
#include <fcntl.h>
#include <malloc.h>
#include <sys/socket.h>
#include <unistd.h>
#include <uv.h>

enum { CONNECTION_LIMIT = 2048, IDLE_SECONDS_BESIDE_OTHERS = 10 };

/* One client. It lives from accept until the close callback of its poll handle. That close starts
 * when the session's thread has been joined, or at once if there never was a session. */
typedef struct Connection {
    struct Server *server;
    uv_poll_t poll;
    Peer peer;
    uid_t user;
    FrameAssembler assembler;
    uint64_t accepted_at_ms;
    bool owes_answer; /* to a heartbeat */
    Session *session; /* NULL until the request has arrived */
    pthread_t thread;
    atomic_bool finished; /* its thread has, and can be joined */
    TAILQ_ENTRY(Connection) place;
} Connection;

/* Its handles live until the last connection has closed after a drain. */
typedef struct Server {
    Services *services;
    ServerOptions options;
    TAILQ_HEAD(, Connection) connections;
    size_t connection_count;
    uint64_t last_request_ms; /* when it ended, by the loop's clock */
    uv_loop_t loop;
    uv_poll_t listener;
    uv_async_t session_finished; /* sent when a connection's `finished` is set */
    uv_timer_t tick;
    uv_signal_t terminate, interrupt;
    uv_work_t upkeep; /* what may wait for the disk, on a thread of libuv's */
    bool upkeep_running;
    uv_work_t tidying, detaching; /* of the store, likewise */
    bool is_tidying, must_tidy_again;
    bool draining;    /* no more clients are accepted */
    bool replaced;    /* the store has been given up */
    bool socket_lost; /* found by the upkeep: someone deleted or replaced it */
    bool needs_trim;  /* memory is given back once no client is left */
    FileStamp socket_stamp, program_stamp;
} Server;

static bool is_listening(const Server *server)
{
    return server->options.listener >= 0;
}

static void close_handle(uv_handle_t *handle, void *unused)
{
    (void)unused;
    if (!uv_is_closing(handle))
        uv_close(handle, NULL);
}

static void end_if_done(Server *server)
{
    if (!is_listening(server) && !server->connection_count)
        uv_walk(&server->loop, close_handle, NULL);
}

static FileStamp program_stamp(void)
{
    LOCAL_ARENA(arena);
    return file_stamp_at(installed_path(arena, "bin/syclinkd"));
}

/* One that systemd or an administrator started would only come back the same, unless its program
 * has been upgraded. */
static bool can_be_replaced(const Server *server)
{
    if (!server->options.is_activated)
        return server->services->policy.makes_way;
    FileStamp now = program_stamp();
    return !file_stamp_equal(&now, &server->program_stamp);
}

static void server_drain(Server *server, bool replaced);

/* Connections. */

static void on_closed(uv_handle_t *handle)
{
    Connection *connection = handle->data;
    Server *server = connection->server;
    assert(server->connection_count > 0 && !connection->finished);
    TAILQ_REMOVE(&server->connections, connection, place);
    server->connection_count--;
    frame_release(&connection->assembler.frame);
    if (connection->session) {
        remote_use_end(connection->session);
        server->last_request_ms = uv_now(&server->loop);
    }
    session_destroy(connection->session);
    close(connection->peer.socket);
    free(connection);
    server->needs_trim = true;
    end_if_done(server);
}

static void connection_close(Connection *connection)
{
    if (!uv_is_closing((uv_handle_t *)&connection->poll))
        uv_close((uv_handle_t *)&connection->poll, on_closed);
}

static void hang_up(Connection *connection)
{
    if (!connection->session) {
        connection_close(connection);
        return;
    }
    uv_poll_stop(&connection->poll);
    peer_mark_gone(&connection->peer);
    shutdown(connection->peer.socket, SHUT_RDWR);
    flights_abandon(connection->server->services->flights, &connection->session->quota);
}

static void send_ending(Connection *connection, Ending ending, int fd)
{
    LOCAL_ARENA(arena);
    Message message = { MSG_DONE, protobuf_pack(arena, &ending.base), &fd, fd >= 0 };
    peer_send_if_ready(&connection->peer, message);
}

/* For a trouble that says nothing about the client's link, which it then does without us. */
static void pass_through_for_fault(Connection *connection, const char *reason)
{
    Ending ending = { PROTOBUF_BASE(ending), .error = reason, .passes_through = true,
                      .is_fault = true };
    send_ending(connection, ending, -1);
    store_count(connection->server->services->store, COUNTER_PASSTHROUGH_FAULT, 1);
    hang_up(connection);
}

/* Only a bad request is the caller's error. After a good one, the fault lies within syclink. */
static void refuse(Connection *connection, const char *message)
{
    if (connection->session) {
        pass_through_for_fault(connection, message);
        return;
    }
    send_ending(connection, (Ending){ PROTOBUF_BASE(ending), .status = 1, .error = message }, -1);
    hang_up(connection);
}

/* Tells a client that has not been served yet to find another daemon. */
static void connection_turn_away(Connection *connection)
{
    /* A follower would never finish by itself. */
    if (connection->session && text_equal(connection->session->request.command, "status"))
        session_cancel(connection->session);
    if (connection->session || uv_is_closing((uv_handle_t *)&connection->poll))
        return;
    peer_send_if_ready(&connection->peer, (Message){ .type = MSG_OUTDATED });
    connection_close(connection);
}

static void *serve(void *argument)
{
    Connection *connection = argument;
    command_serve(connection->session);
    /* The client has its answer by now, and does not wait for these. */
    store_flush(connection->server->services->store);
    scratch_remove(&connection->session->scratch);
    uv_async_t *finished = &connection->server->session_finished;
    connection->finished = true;
    uv_async_send(finished);
    return NULL;
}

/* A descriptor that becomes readable when this process has exited. */
static int exit_watch(void)
{
    int ends[2], pidfd = system_pidfd_open(getpid());
    return pidfd >= 0 ? pidfd : pipe2(ends, O_CLOEXEC) == 0 ? ends[0] : -1;
}

static void stop(Connection *connection)
{
    AUTO_CLOSE int watch = exit_watch();
    send_ending(connection, (Ending)ENDING__INIT, watch);
    connection_close(connection);
    server_drain(connection->server, false);
}

static void decline(Connection *connection)
{
    LOCAL_ARENA(arena);
    Buffer payload = { .arena = arena };
    put_u32(&payload, 1);
    put_text(&payload, "the daemon is of another build; run that build's `syclink stop`");
    peer_send_if_ready(&connection->peer,
                       (Message){ .type = MSG_DECLINED, .payload = buffer_bytes(&payload) });
    connection_close(connection);
}

static bool is_of_our_build(const Session *session)
{
    return text_equal(session->request.build_id, syclink_build_id);
}

/* Fails for a request that is the caller's error. That of another protocol is left empty. */
static bool read_request(Session *session, const Frame *frame, Error *err)
{
    if (frame->version != PROTOCOL_VERSION || session_accept(session, frame, err))
        return true;
    /* Another build may know settings that we do not. */
    return *session->request.build_id && !is_of_our_build(session);
}

static void meet_other_build(Connection *connection, const Frame *frame, const Session *session)
{
    Server *server = connection->server;
    /* A client of an earlier protocol could not open our store. */
    bool is_successor = frame->version >= PROTOCOL_VERSION && !session_is_speculative(session);
    if (is_successor && server->services->store && can_be_replaced(server))
        server_drain(server, true);
    else
        decline(connection);
}

static void begin(Connection *connection, const Frame *frame)
{
    assert(!connection->session);
    Session *session = session_create(connection->server->services, &connection->peer);
    session->user = connection->user;
    Error err;
    if (!read_request(session, frame, &err)) {
        refuse(connection, err.message);
    } else if (text_equal(session->request.command, "stop")) {
        if (policy_require_administrator(session->user, &err))
            stop(connection);
        else
            refuse(connection, err.message);
    } else if (!is_of_our_build(session) && !command_is_about_daemon(session->request.command)) {
        meet_other_build(connection, frame, session);
    } else if (session->cancellation.fd < 0) {
        pass_through_for_fault(connection, "the daemon has too many files open");
    } else {
        remote_use_begin(session);
        connection->session = session;
        if (worker_thread_start(&connection->thread, serve, connection))
            return;
        connection->session = NULL;
        pass_through_for_fault(connection, "the daemon cannot start a thread");
    }
    session_destroy(session);
}

static void take_tokens(Connection *connection, const Frame *frame)
{
    LOCAL_ARENA(arena);
    Error err;
    const TokenCount *held = message_unpack(frame, arena, &token_count__descriptor, &err);
    slot_set_tokens(connection->session, held ? held->count : 0);
}

static void take_heartbeat(Connection *connection)
{
    connection->owes_answer = false;
    quota_set_suspended(&connection->session->quota, false);
}

static void on_readable(uv_poll_t *poll, int status, int events)
{
    (void)events;
    Connection *connection = poll->data;
    AUTO_FRAME Frame frame = { 0 };
    Error err;
    FrameProgress progress =
        status < 0 ? FRAME_CLOSED
                   : frame_assemble(&connection->assembler, connection->peer.socket, &frame, &err);
    if (progress == FRAME_CLOSED)
        hang_up(connection);
    else if (progress == FRAME_REFUSED)
        refuse(connection, err.message);
    else if (progress == FRAME_COMPLETE && !connection->session)
        begin(connection, &frame);
    else if (progress == FRAME_COMPLETE && frame.type == MSG_TOKENS)
        take_tokens(connection, &frame);
    else if (progress == FRAME_COMPLETE && frame.type == MSG_AWAKE)
        take_heartbeat(connection);
    else if (progress == FRAME_COMPLETE && !peer_deliver(&connection->peer, &frame))
        refuse(connection, "a message arrived that was not asked for");
}

/* Takes over the socket. */
static void connection_open(Server *server, int socket, uid_t user)
{
    Connection *connection = must_calloc(1, sizeof *connection);
    if (uv_poll_init(&server->loop, &connection->poll, socket) != 0) {
        free(connection);
        close(socket);
        return;
    }
    connection->server = server;
    connection->user = user;
    connection->poll.data = connection;
    connection->accepted_at_ms = uv_now(&server->loop);
    peer_init(&connection->peer, socket);
    TAILQ_INSERT_TAIL(&server->connections, connection, place);
    server->connection_count++;
    if (server->connection_count > CONNECTION_LIMIT
        || server->connection_count > descriptors_client_limit()) {
        pass_through_for_fault(connection, "the daemon has too many clients");
        return;
    }
    uv_poll_start(&connection->poll, UV_READABLE, on_readable);
    on_readable(&connection->poll, 0, UV_READABLE);
}

/* A client that has not answered the last one is taken to be suspended, as by Ctrl-Z. */
static void send_heartbeat(Connection *connection)
{
    if (connection->owes_answer)
        quota_set_suspended(&connection->session->quota, true);
    peer_send_if_ready(&connection->peer, (Message){ .type = MSG_ALIVE });
    connection->owes_answer = true;
}

/* Sends a heartbeat, or drops a client that has not said what it wants in time. */
static void connection_tick(Connection *connection)
{
    if (connection->server->draining && peer_is_stalled(&connection->peer))
        hang_up(connection);
    else if (connection->session)
        send_heartbeat(connection);
    else if (uv_now(&connection->server->loop) - connection->accepted_at_ms > SILENCE_LIMIT_MS)
        connection_turn_away(connection);
}

/* The listener. */

static bool owns_socket(const Server *server, const char *path)
{
    FileStamp now = file_stamp_at(path);
    return now.inode == server->socket_stamp.inode && now.device == server->socket_stamp.device;
}

static bool serves_one_confinement(const Server *server)
{
    return !text_equal(server->options.socket, server->services->locations.socket);
}

/* Some daemon answers there while any runs, so that none is started by hand beside it. */
static void take_main_socket_if_free(const Server *server)
{
    if (serves_one_confinement(server) && owns_socket(server, server->options.socket))
        (void)!link(server->options.socket, server->services->locations.socket);
}

/* The main socket goes first: alone, it would stand for a daemon that serves every client. */
static void remove_sockets(const Server *server)
{
    const char *paths[] = { server->services->locations.socket, server->options.socket };
    for (size_t i = 0; i < COUNT_OF(paths); i++)
        if (owns_socket(server, paths[i]))
            unlink(paths[i]);
}

static void detach_store(uv_work_t *work)
{
    store_detach(((Server *)work->loop->data)->services->store);
}

/* Stops accepting clients, and ends the loop once the current ones are served. When `replaced`, the
 * store is given up at once, for the next daemon. */
static void server_drain(Server *server, bool replaced)
{
    if (is_listening(server)) {
        systemd_notify("STOPPING=1");
        if (!server->options.is_activated)
            remove_sockets(server);
        uv_close((uv_handle_t *)&server->listener, NULL);
        fd_close(&server->options.listener);
    }
    server->draining = true;
    if (replaced && !server->replaced) {
        server->replaced = true;
        uv_queue_work(&server->loop, &server->detaching, detach_store, NULL);
    }
    list_each (connection, &server->connections)
        connection_turn_away(connection);
    end_if_done(server);
}

static void on_client(uv_poll_t *listener, int status, int events)
{
    (void)status, (void)events;
    Server *server = listener->loop->data;
    AUTO_CLOSE int socket = accept4(server->options.listener, NULL, NULL, SOCK_CLOEXEC);
    /* Out of descriptors, the listener would stay readable and spin. The next tick resumes. */
    if (socket < 0 && (errno == EMFILE || errno == ENFILE))
        uv_poll_stop(listener);
    uid_t user;
    if (socket >= 0 && policy_admits(&server->services->policy, socket, &user))
        connection_open(server, fd_take(&socket), user);
}

static void tidy(uv_work_t *work)
{
    Store *store = ((Server *)work->loop->data)->services->store;
    store_tidy(store);
    store_recover(store);
}

static void start_tidying(Server *server);

static void after_tidying(uv_work_t *work, int status)
{
    (void)status;
    Server *server = work->loop->data;
    server->is_tidying = false;
    if (server->must_tidy_again)
        start_tidying(server);
}

/* The loop runs until this is done, so a daemon that stops leaves its store within the limit. */
static void start_tidying(Server *server)
{
    server->must_tidy_again = server->is_tidying;
    if (server->is_tidying || !server->services->store)
        return;
    server->is_tidying = true;
    uv_queue_work(&server->loop, &server->tidying, tidy, after_tidying);
}

static void on_session_finished(uv_async_t *async)
{
    Server *server = async->loop->data;
    start_tidying(server);
    list_each (connection, &server->connections)
        if (atomic_exchange(&connection->finished, false)) {
            pthread_join(connection->thread, NULL);
            connection_close(connection);
        }
}

static void upkeep(uv_work_t *work)
{
    Server *server = work->loop->data;
    store_flush(server->services->store);
    server->socket_lost =
        !server->options.is_activated && !owns_socket(server, server->options.socket);
    if (work->data)
        malloc_trim(0);
}

static void warm_up(uv_work_t *work)
{
    Session *session = session_create(((Server *)work->loop->data)->services, NULL);
    engine_warm_up(session);
    store_recover(session->services->store);
    session_destroy(session);
}

static void after_upkeep(uv_work_t *work, int status)
{
    (void)status;
    Server *server = work->loop->data;
    server->upkeep_running = false;
    /* Someone deleted the store, so no client can reach us any more. */
    if (server->socket_lost)
        server_drain(server, true);
}

static void start_upkeep(Server *server, uv_work_cb task)
{
    if (server->upkeep_running || !server->services->store)
        return;
    server->upkeep_running = true;
    bool trim = server->needs_trim && !server->connection_count;
    server->needs_trim &= !trim;
    server->upkeep.data = trim ? server : NULL;
    uv_queue_work(&server->loop, &server->upkeep, task, after_upkeep);
}

static bool has_idled_enough(const Server *server)
{
    const Services *services = server->services;
    if (server->connection_count || uploads_pending(services->remote_service->uploads))
        return false;
    uint64_t idle_seconds = (uv_now(&server->loop) - server->last_request_ms) / 1000;
    if (server->options.idle_seconds && idle_seconds >= server->options.idle_seconds)
        return true;
    /* Confinements come and go, and their daemons must not pile up. One that has lost an upload
     * stays, for `syclink flush` to report that, and so does one with parked compilers. */
    if (!is_listening(server) || !serves_one_confinement(server)
        || idle_seconds < IDLE_SECONDS_BESIDE_OTHERS
        || store_has_counted(services->store, COUNTER_UPLOADS_LOST)
        || parked_compiles_load(services->parked).passes)
        return false;
    LOCAL_ARENA(arena);
    return sockets_of_confinements(arena, services->locations.socket).count > 1;
}

static void on_tick(uv_timer_t *timer)
{
    Server *server = timer->loop->data;
    list_each (connection, &server->connections)
        connection_tick(connection);
    if (is_listening(server)) {
        uv_poll_start(&server->listener, UV_READABLE, on_client);
        take_main_socket_if_free(server);
    }
    systemd_notify("WATCHDOG=1");
    start_upkeep(server, upkeep);
    /* An idle daemon leaves the store to others. */
    if (server->connection_count || store_needs_packing(server->services->store))
        start_tidying(server);
    if (has_idled_enough(server))
        server_drain(server, false);
}

/* The first signal lets the running links finish; a second one sends their clients away. */
static void on_signal(uv_signal_t *signal, int number)
{
    (void)number;
    Server *server = signal->loop->data;
    if (!is_listening(server))
        list_each (client, &server->connections)
            shutdown(client->peer.socket, SHUT_RDWR);
    server_drain(server, false);
}

void server_run(Services *services, ServerOptions options)
{
    Server server = { .services = services, .options = options };
    TAILQ_INIT(&server.connections);
    uv_loop_t *loop = &server.loop;
    uv_loop_init(loop);
    loop->data = &server;
    server.last_request_ms = uv_now(loop);
    uv_async_init(loop, &server.session_finished, on_session_finished);
    uv_timer_init(loop, &server.tick);
    uv_timer_start(&server.tick, on_tick, HEARTBEAT_MS, HEARTBEAT_MS);
    uv_signal_init(loop, &server.terminate);
    uv_signal_start(&server.terminate, on_signal, SIGTERM);
    uv_signal_init(loop, &server.interrupt);
    uv_signal_start(&server.interrupt, on_signal, SIGINT);
    if (options.listener >= 0) {
        server.socket_stamp = file_stamp_at(options.socket);
        take_main_socket_if_free(&server);
        uv_poll_init(loop, &server.listener, options.listener);
        uv_poll_start(&server.listener, UV_READABLE, on_client);
        server.program_stamp = program_stamp();
        start_upkeep(&server, warm_up);
        systemd_notify("READY=1");
    } else {
        connection_open(&server, STDIN_FILENO, geteuid());
    }
    end_if_done(&server);
    uv_run(loop, UV_RUN_DEFAULT);
    uv_loop_close(loop);
}
