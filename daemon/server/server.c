#include "daemon/server/server.h"

#include "base/files.h"
#include "cache/store_upkeep.h"
#include "daemon/exec/engine_pool.h"
#include "daemon/remote/uploads.h"
#include "daemon/request/policy.h"
#include "daemon/server/connection.h"
#include "daemon/server/systemd.h"
#include "proto/socket.h"

#include <errno.h>
#include <malloc.h>
#include <unistd.h>

enum { IDLE_SECONDS_BESIDE_OTHERS = 10 };

/* Its handles live until the last connection has closed after a drain. */
typedef struct {
    Services *services;
    ServerOptions options;
    Connections connections;
    uv_loop_t loop;
    uv_poll_t listener;
    uv_async_t session_finished;
    uv_timer_t tick;
    uv_signal_t terminate, interrupt;
    uv_work_t upkeep; /* what may wait for the disk, on a thread of libuv's */
    bool upkeep_running;
    uv_work_t tidying; /* of the store, likewise */
    bool is_tidying, must_tidy_again;
    bool closed;      /* every handle is closing */
    bool replaced;    /* the store has been given up */
    bool socket_lost; /* found by the upkeep: someone deleted or replaced it */
    bool needs_trim;  /* memory is given back once no client is left */
    FileStamp socket_stamp, program_stamp;
} Server;

static bool is_listening(const Server *server)
{
    return server->options.listener >= 0 && !server->connections.draining;
}

static void close_handle(uv_handle_t *handle, void *unused)
{
    (void)unused;
    if (!uv_is_closing(handle))
        uv_close(handle, NULL);
}

static void end_if_done(Server *server)
{
    if (is_listening(server) || server->connections.count || server->closed)
        return;
    server->closed = true;
    uv_walk(&server->loop, close_handle, NULL);
}

static void on_connection_closed(void *context)
{
    Server *server = context;
    server->needs_trim = true;
    end_if_done(server);
}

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
    store_detach(work->data);
}

static void free_work(uv_work_t *work, int status)
{
    (void)status;
    free(work);
}

static void close_listener(uv_handle_t *handle)
{
    fd_close(&((Server *)handle->loop->data)->options.listener);
}

static void server_drain(void *context, bool replaced)
{
    Server *server = context;
    if (is_listening(server)) {
        systemd_notify("STOPPING=1");
        if (!server->options.is_activated)
            remove_sockets(server);
        uv_close((uv_handle_t *)&server->listener, close_listener);
    }
    server->connections.draining = true;
    if (replaced && !server->replaced) {
        server->replaced = true;
        uv_work_t *work = must_calloc(1, sizeof *work);
        work->data = server->services->store;
        uv_queue_work(&server->loop, work, detach_store, free_work);
    }
    list_each (connection, &server->connections.list)
        connection_turn_away(connection);
    end_if_done(server);
}

static FileStamp program_stamp(void)
{
    LOCAL_ARENA(arena);
    return file_stamp_at(installed_path(arena, "bin/syclinkd"));
}

/* One that systemd or an administrator started would only come back the same, unless its program
 * has been upgraded. */
static bool can_be_replaced(const void *context)
{
    const Server *server = context;
    if (!server->options.is_activated)
        return server->services->policy.makes_way;
    FileStamp now = program_stamp();
    return !file_stamp_equal(&now, &server->program_stamp);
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
        connection_open(&server->connections, fd_take(&socket), user);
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
    list_each (connection, &server->connections.list)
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
    bool trim = server->needs_trim && !server->connections.count;
    server->needs_trim &= !trim;
    server->upkeep.data = trim ? server : NULL;
    uv_queue_work(&server->loop, &server->upkeep, task, after_upkeep);
}

static bool has_idled_enough(const Server *server)
{
    const Services *services = server->services;
    if (server->connections.count || uploads_pending(services->remote_service->uploads))
        return false;
    uint64_t idle_seconds = (uv_now(&server->loop) - server->connections.last_request_ms) / 1000;
    if (server->options.idle_seconds && idle_seconds >= server->options.idle_seconds)
        return true;
    /* Confinements come and go, and their daemons must not pile up. One that has lost an upload
     * stays, for `syclink flush` to report that. */
    if (!is_listening(server) || !serves_one_confinement(server)
        || idle_seconds < IDLE_SECONDS_BESIDE_OTHERS
        || store_has_counted(services->store, COUNTER_UPLOADS_LOST))
        return false;
    LOCAL_ARENA(arena);
    return sockets_of_confinements(arena, services->locations.socket).count > 1;
}

static void on_tick(uv_timer_t *timer)
{
    Server *server = timer->loop->data;
    list_each (connection, &server->connections.list)
        connection_tick(connection);
    if (is_listening(server)) {
        uv_poll_start(&server->listener, UV_READABLE, on_client);
        take_main_socket_if_free(server);
    }
    systemd_notify("WATCHDOG=1");
    start_upkeep(server, upkeep);
    /* An idle daemon leaves the store to others. */
    if (server->connections.count || store_needs_packing(server->services->store))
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
        list_each (client, &server->connections.list)
            shutdown(client->peer.socket, SHUT_RDWR);
    server_drain(server, false);
}

void server_run(Services *services, ServerOptions options)
{
    Server server = { .services = services, .options = options };
    server.connections = (Connections){ .services = services,
                                        .loop = &server.loop,
                                        .session_finished = &server.session_finished,
                                        .server = &server,
                                        .drain = server_drain,
                                        .can_be_replaced = can_be_replaced,
                                        .on_closed = on_connection_closed };
    TAILQ_INIT(&server.connections.list);
    uv_loop_t *loop = &server.loop;
    uv_loop_init(loop);
    loop->data = &server;
    server.connections.last_request_ms = uv_now(loop);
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
    }
    if (options.client >= 0)
        connection_open(&server.connections, options.client, geteuid());
    end_if_done(&server);
    uv_run(loop, UV_RUN_DEFAULT);
    uv_loop_close(loop);
}
