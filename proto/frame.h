/* Messages on a Unix stream socket. The header is "SYLK", u16 version, u16 type, u32 size of the
 * payload and u32 number of descriptors, which travel with it as SCM_RIGHTS. */
#pragma once

#include "base/codec.h"

enum {
    PROTOCOL_VERSION = 3,
    FRAME_HEADER_SIZE = 16,
    FRAME_MAX_PAYLOAD = 64 << 20,
    FRAME_MAX_FDS = 250,
};

typedef struct {
    uint16_t version, type;
    uint32_t size, fd_count;
    bool lost_fds; /* we had no room for some of its descriptors, so the rest are out of step */
    char *payload;
    int fds[FRAME_MAX_FDS];
} Frame;

/* Frees the payload and closes each descriptor that is not -1. */
void frame_release(Frame *frame);
#define AUTO_FRAME __attribute__((cleanup(frame_release)))
Reader frame_reader(const Frame *frame);

typedef struct {
    uint16_t type;
    Bytes payload;
    const int *fds;
    size_t fd_count;
} Message;

/* Waits while the socket is full, for no longer than its SO_SNDTIMEO, and unless `cancel_fd` (-1
 * for none) becomes readable. */
bool frame_send(int socket, Message message, int cancel_fd, Error *err);

/* Collects one frame at a time from a socket. Zero is its first state, and releasing its frame
 * ends it. */
typedef struct {
    char header[FRAME_HEADER_SIZE];
    size_t received; /* bytes of the header and the payload */
    size_t capacity; /* of the payload so far allocated */
    Frame frame;
} FrameAssembler;

typedef enum { FRAME_COMPLETE, FRAME_PENDING, FRAME_CLOSED, FRAME_REFUSED } FrameProgress;

/* Reads what has arrived, without waiting. On FRAME_COMPLETE the caller owns *frame; on
 * FRAME_REFUSED, which is the sender's fault, `err` says why. Memory grows with what arrives, not
 * with what is announced. */
FrameProgress frame_assemble(FrameAssembler *assembler, int socket, Frame *frame, Error *err);

/* Waits for one frame. Fails with ERR_CANCELLED once `cancel_fd` is readable, and with ERR_SYSTEM
 * on anything else, including lost descriptors and `timeout_ms` of silence. -1 turns either off. */
bool frame_receive(int socket, int cancel_fd, int timeout_ms, Frame *frame, Error *err);
