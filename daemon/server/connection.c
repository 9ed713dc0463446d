#include "daemon/server/connection.h"

#include "base/files.h"
#include "base/system_calls.h"
#include "daemon/action/slot.h"
#include "daemon/commands/commands.h"
#include "daemon/remote/remote_use.h"
#include "daemon/request/client_paths.h"
#include "daemon/request/policy.h"
#include "daemon/schedule/flights.h"
#include "daemon/schedule/workers.h"

#include <fcntl.h>
#include <sys/socket.h>
#include <unistd.h>

enum { CONNECTION_LIMIT = 2048 };

static void on_closed(uv_handle_t *handle)
{
    Connection *connection = handle->data;
    Connections *all = connection->all;
    TAILQ_REMOVE(&all->list, connection, place);
    all->count--;
    frame_assembler_release(&connection->assembler);
    if (connection->session) {
        remote_use_end(connection->session);
        all->last_request_ms = uv_now(all->loop);
    }
    session_destroy(connection->session);
    close(connection->peer.socket);
    free(connection);
    all->on_closed(all->server);
}

void connection_close(Connection *connection)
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
    flights_abandon(connection->all->services->flights, &connection->session->quota);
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
    store_count(connection->all->services->store, COUNTER_PASSTHROUGH_FAULT, 1);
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

void connection_turn_away(Connection *connection)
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
    store_flush(connection->all->services->store);
    scratch_remove(&connection->session->scratch);
    uv_async_t *finished = connection->all->session_finished;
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
    connection->all->drain(connection->all->server, false);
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
    Connections *all = connection->all;
    /* A client of an earlier protocol could not open our store. */
    bool is_successor = frame->version >= PROTOCOL_VERSION && !session_is_speculative(session);
    if (is_successor && all->services->store && all->can_be_replaced(all->server))
        all->drain(all->server, true);
    else
        decline(connection);
}

static void begin(Connection *connection, const Frame *frame)
{
    Session *session = session_create(connection->all->services, &connection->peer);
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
    else if (progress == FRAME_COMPLETE && !peer_deliver(&connection->peer, &frame))
        refuse(connection, "a message arrived that was not asked for");
}

void connection_open(Connections *all, int socket, uid_t user)
{
    Connection *connection = must_calloc(1, sizeof *connection);
    if (uv_poll_init(all->loop, &connection->poll, socket) != 0) {
        free(connection);
        close(socket);
        return;
    }
    connection->all = all;
    connection->user = user;
    connection->poll.data = connection;
    connection->accepted_at_ms = uv_now(all->loop);
    peer_init(&connection->peer, socket);
    TAILQ_INSERT_TAIL(&all->list, connection, place);
    all->count++;
    if (all->count > CONNECTION_LIMIT || all->count > descriptors_client_limit()) {
        pass_through_for_fault(connection, "the daemon has too many clients");
        return;
    }
    uv_poll_start(&connection->poll, UV_READABLE, on_readable);
    on_readable(&connection->poll, 0, UV_READABLE);
}

void connection_tick(Connection *connection)
{
    if (connection->all->draining && peer_is_stalled(&connection->peer))
        hang_up(connection);
    else if (connection->session)
        peer_send_if_ready(&connection->peer, (Message){ .type = MSG_ALIVE });
    else if (uv_now(connection->all->loop) - connection->accepted_at_ms > SILENCE_LIMIT_MS)
        connection_turn_away(connection);
}
