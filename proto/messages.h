/* What client and daemon say to each other. A client connects, sends MSG_REQUEST, and does what the
 * daemon asks until a last message comes. Closing the connection cancels the request.
 *
 * The protocol is private: both ends are of one build, so any message may change. A daemon makes
 * way for a client of another build, or declines. It serves only `status`, `flush` and `stop` for
 * any build of this PROTOCOL_VERSION, so raise that for a change to Request or Ending which
 * protobuf would not bridge.
 *
 * Each comment gives the payload, which messages.proto declares, and after a semicolon the
 * descriptors. */
#pragma once

#include "base/process.h"
#include "base/protobuf.h"
#include "proto/frame.h"
#include "proto/messages.pb-c.h"
#include "proto/observation.h"

typedef enum {
    /* From the client. */
    MSG_REQUEST = 1,    /* Request */
    MSG_OPENED,         /* OpenResults; one for each errno that is 0 */
    MSG_DIRECTORY_MADE, /* its path, as it is */
    MSG_TOKENS,         /* TokenCount: the jobserver's tokens that it holds, at any time */
    MSG_EXAMINED,       /* PackedAccesses: the metadata for each question */
    MSG_AWAKE,          /* nothing; it answers MSG_ALIVE */

    /* From the daemon. The first three end the conversation. The second and third are the same in
     * every version of the protocol. */
    MSG_DONE = 64,      /* Ending */
    MSG_DECLINED,       /* u32 1 and a text, as in base/codec.h: it is of another build */
    MSG_OUTDATED,       /* nothing: connect again, and start a daemon if need be */
    MSG_ALIVE,          /* nothing */
    MSG_PRINT,          /* a transcript */
    MSG_OPEN,           /* StringList of paths; answered by MSG_OPENED */
    MSG_WRITE,          /* WriteOrder; the content */
    MSG_MAKE_DIRECTORY, /* nothing; answered by MSG_DIRECTORY_MADE */
    MSG_START_JOB,      /* JobOrder; the job's channel */
    MSG_PROGRESS,       /* StageProgress */
    MSG_WANT_TOKENS,    /* TokenCount; answered by MSG_TOKENS */
    MSG_EXAMINE,        /* PackedAccesses: looks and paths; answered by MSG_EXAMINED */
    MSG_KNOWN_LINK,     /* Speculation, for `syclink watch` to start when an input changes */
    MSG_SPECULATE,      /* Speculation, to start now */

    /* On a job's channel, which is a socket pair. The client tells what the job does. The daemon
     * answers its calls, and stops it by shutting the channel down for writing. */
    MSG_JOB_WROTE = 128, /* nothing: it has closed its awaited file */
    MSG_JOB_CALLS,       /* StringList, a command; answered by MSG_CALL_ANSWER */
    MSG_CALL_ANSWER,     /* CallAnswer */
    MSG_JOB_ENDED,       /* JobOutcome; what it printed and its observer's report, if captured */
} MessageType;

Message message_of(Arena *arena, MessageType type, const ProtobufCMessage *payload);
Message message_of_strings(Arena *arena, MessageType type, const Strings *strings);
/* The payload, in the arena. A malformed one gives NULL and ERR_SYSTEM. */
void *message_unpack(const Frame *frame, Arena *arena, const ProtobufCMessageDescriptor *type,
                     Error *err);

/* The client writes a file under a temporary name, and renames it when the request succeeds. */
enum {
    WRITE_CREATE_DIRECTORIES = 1,
    WRITE_TEMPORARY = 2,    /* under its own name at once, for a job to read */
    WRITE_OWN_COPY = 4,     /* never as a hard link to the store's file */
    WRITE_MORE_FOLLOWS = 8, /* if another file comes instead, this one is dropped */
    WRITE_CONTINUES = 16,   /* it is appended to the last one */
    WRITE_EVEN_ON_FAILURE = 32,
    WRITE_OR_REMOVE = 64, /* an older file goes too, unless this one takes its place */
};

/* The daemon says MSG_ALIVE this often; a client gives up after a few missed ones. */
enum { HEARTBEAT_MS = 2000, SILENCE_LIMIT_MS = 10000 };

typedef enum {
    RUN_ON_TERMINAL, /* it has the client's own streams; what the other kinds print is captured */
    RUN_INTERCEPTED, /* likewise, and each program that it starts is a call to the daemon */
    RUN_PROBE,       /* the client's own command with words added; it prints plain text */
    RUN_TOOL,        /* in a process group of its own, which is killed when it ends */
    RUN_PASS,        /* in the client's group, so that Ctrl-Z stops it, as under the driver */
    RUN_KIND_COUNT,
} RunKind;

static inline bool run_is_captured(RunKind kind)
{
    return kind != RUN_ON_TERMINAL && kind != RUN_INTERCEPTED;
}
