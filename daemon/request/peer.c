#include "daemon/request/peer.h"

#include "base/clock.h"
#include "base/lock.h"

#include <errno.h>
#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

void peer_init(Peer *peer, int socket)
{
    *peer = (Peer){ .socket = socket,
                    .send_mutex = PTHREAD_MUTEX_INITIALIZER,
                    .turn_mutex = PTHREAD_MUTEX_INITIALIZER,
                    .answer_mutex = PTHREAD_MUTEX_INITIALIZER,
                    .answered = PTHREAD_COND_INITIALIZER };
}

static bool fail_gone(Error *err)
{
    return fail(err, ERR_CANCELLED, "the client has gone");
}

bool peer_send(Peer *peer, Message message, Error *err)
{
    LOCK(&peer->send_mutex);
    return frame_send(peer->socket, message, -1, err) || (peer->gone && fail_gone(err));
}

static void count_wait(Peer *peer, int change)
{
    LOCK(&peer->answer_mutex);
    if (!peer->waits)
        peer->held_up_since_ns = monotonic_ns();
    peer->waits += (unsigned)change;
    if (!peer->waits)
        peer->held_up_since_ns = 0;
}

static void expect(Peer *peer, MessageType type, Frame *answer)
{
    LOCK(&peer->answer_mutex);
    peer->awaited_type = type;
    peer->answer = answer;
    peer->asked_at_ns = monotonic_ns();
}

static bool await_answer(Peer *peer, Error *err)
{
    LOCK(&peer->answer_mutex);
    while (peer->answer && !peer->gone)
        pthread_cond_wait(&peer->answered, &peer->answer_mutex);
    return !peer->answer || fail_gone(err);
}

bool peer_ask(Peer *peer, Message question, MessageType answer_type, Frame *answer, Error *err)
{
    LOCK(&peer->turn_mutex);
    expect(peer, answer_type, answer);
    count_wait(peer, 1);
    bool ok = peer_send(peer, question, err) && await_answer(peer, err);
    count_wait(peer, -1);
    expect(peer, answer_type, NULL);
    return ok;
}

bool peer_await_job(Peer *peer, int channel, Frame *frame, Error *err)
{
    /* The connection is watched only for its end. */
    struct pollfd watch[] = { { channel, POLLIN, 0 }, { peer->socket, 0, 0 } };
    count_wait(peer, 1);
    TEMP_FAILURE_RETRY(poll(watch, COUNT_OF(watch), -1));
    count_wait(peer, -1);
    char first;
    if (watch[1].revents || recv(channel, &first, 1, MSG_PEEK | MSG_DONTWAIT) <= 0)
        return fail_gone(err);
    return frame_receive(channel, -1, SILENCE_LIMIT_MS, frame, err);
}

void peer_send_if_ready(Peer *peer, Message message)
{
    if (pthread_mutex_trylock(&peer->send_mutex) != 0)
        return;
    Error ignored;
    if (poll(&(struct pollfd){ peer->socket, POLLOUT, 0 }, 1, 0) == 1)
        frame_send(peer->socket, message, -1, &ignored);
    pthread_mutex_unlock(&peer->send_mutex);
}

bool peer_deliver(Peer *peer, Frame *frame)
{
    LOCK(&peer->answer_mutex);
    if (!peer->answer || frame->type != peer->awaited_type)
        return false;
    *peer->answer = *frame;
    *frame = (Frame){ 0 };
    peer->answer = NULL;
    pthread_cond_signal(&peer->answered);
    return true;
}

bool peer_is_stalled(Peer *peer)
{
    LOCK(&peer->answer_mutex);
    return peer->answer && monotonic_ns() - peer->asked_at_ns > SILENCE_LIMIT_MS * NS_PER_MS;
}

void peer_mark_gone(Peer *peer)
{
    LOCK(&peer->answer_mutex);
    peer->gone = true;
    pthread_cond_signal(&peer->answered);
}
