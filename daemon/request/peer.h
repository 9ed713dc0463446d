/* The client at the other end of a connection. The loop thread reads the socket and delivers
 * answers; any thread may send or ask. The socket stays open until the session has ended. */
#pragma once

#include "proto/messages.h"

#include <pthread.h>
#include <stdatomic.h>

typedef struct {
    int socket;
    atomic_bool gone;
    _Atomic int64_t held_up_since_ns; /* while an answer or a job is awaited, else 0 */

    pthread_mutex_t send_mutex, turn_mutex, answer_mutex;
    pthread_cond_t answered;
    unsigned waits; /* for either */
    int64_t asked_at_ns;
    uint16_t awaited_type;
    Frame *answer; /* where the next answer goes; NULL when none is awaited */
} Peer;

void peer_init(Peer *peer, int socket);

/* These fail with ERR_CANCELLED once the client has gone. */
bool peer_send(Peer *peer, Message message, Error *err);
bool peer_ask(Peer *peer, Message question, MessageType answer_type, Frame *answer, Error *err);
/* Waits for the next message on a job's channel. */
bool peer_await_job(Peer *peer, int channel, Frame *frame, Error *err);

/* For the loop thread: none of these waits. */
void peer_send_if_ready(Peer *peer, Message message);
/* Takes the frame, unless nobody asked for it. */
bool peer_deliver(Peer *peer, Frame *frame);
/* Whether it has been asked a question, which takes no time, and has long kept silent. */
bool peer_is_stalled(Peer *peer);
void peer_mark_gone(Peer *peer);
