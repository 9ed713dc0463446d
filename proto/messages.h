/* What client and daemon say to each other. A client connects, sends MSG_REQUEST, and does what the
 * daemon asks until a last message comes. Closing the connection cancels the request.
 *
 * The protocol is private: both ends are of one build, so any message may change. A daemon makes
 * way for a client of another build, or declines. It serves only `status`, `flush` and `stop` for
 * any build, so raise PROTOCOL_VERSION when you change a message that is marked "any build".
 *
 * Each comment gives the payload, in the types of base/codec.h, and after a semicolon the
 * descriptors. */
#pragma once

#include "base/process.h"
#include "proto/frame.h"
#include "proto/observation.h"

typedef enum {
    /* From the client. */
    MSG_REQUEST = 1,        /* Request (any build) */
    MSG_OPENED = 2,         /* a u32 errno for each path; one for each that is 0 */
    MSG_DIRECTORY_MADE = 3, /* text path */
    MSG_TOKENS = 5,         /* u32 jobserver tokens held, at any time */
    MSG_EXAMINED = 6,       /* PathMetadata for each question */

    /* From the daemon. The first three end the conversation. */
    MSG_DONE = 64,           /* u32 exit status, text error, strings paths to remove (any build) */
    MSG_PASSTHROUGH = 65,    /* u32 PASSTHROUGH_*, text reason (any build) */
    MSG_OUTDATED = 66,       /* nothing: connect again, and start a daemon if need be (any build) */
    MSG_ALIVE = 67,          /* nothing (any build) */
    MSG_OPEN = 68,           /* strings paths; answered by MSG_OPENED */
    MSG_PRINT = 69,          /* a transcript (any build) */
    MSG_WRITE = 70,          /* text path, u64 size, u32 WRITE_*; the content */
    MSG_MAKE_DIRECTORY = 71, /* nothing; answered by MSG_DIRECTORY_MADE */
    MSG_START_JOB = 72,      /* JobOrder; the job's channel */
    MSG_PROGRESS = 73,       /* text kind, u32 done, u32 total */
    MSG_RESULT = 74,         /* the data that a command returns */
    MSG_WANT_TOKENS = 75,    /* u32 count; answered by MSG_TOKENS */
    MSG_EXAMINE = 76,        /* u32 count of (u32 Look, text path); answered by MSG_EXAMINED */
    MSG_SPECULATE = 77,      /* SpeculationOrder */

    /* On a job's channel, which is a socket pair. The client tells what the job does. The daemon
     * answers its calls, and stops it by shutting the channel down for writing. */
    MSG_JOB_WROTE = 128,   /* nothing: it has closed its awaited file */
    MSG_JOB_CALLS = 129,   /* strings command; answered by MSG_CALL_ANSWER */
    MSG_CALL_ANSWER = 130, /* CallAnswer */
    MSG_JOB_ENDED = 131,   /* its outcome; what it printed and its observer's report, if captured */
} MessageType;

/* The client writes a file under a temporary name, and renames it when the request succeeds. */
enum {
    WRITE_CREATE_DIRECTORIES = 1,
    WRITE_TEMPORARY = 2,    /* under its own name at once, for a job to read */
    WRITE_OWN_COPY = 4,     /* never as a hard link to the store's file */
    WRITE_MORE_FOLLOWS = 8, /* if another file comes instead, this one is dropped */
    WRITE_CONTINUES = 16,   /* it is appended to the last one */
    WRITE_EVEN_ON_FAILURE = 32,
};
enum {
    REQUEST_PROGRESS = 1,    /* send MSG_PROGRESS */
    REQUEST_SPECULATIVE = 2, /* no build waits for it: it writes nothing, and replaces no daemon */
    REQUEST_JOBSERVER = 4,   /* the client can take make's tokens */
    REQUEST_COMPILE = 8,     /* this `launch` is a compile to overlap */
    REQUEST_TERMINAL = 16,   /* the client's standard error is one */
    REQUEST_REPLACES_OBJECT = 32, /* the last two arguments are an object and its replacement */
};
enum {
    PASSTHROUGH_FOR_FAULT = 1,
    PASSTHROUGH_USE_SHIMS = 2,   /* put the AOT shims on PATH */
    PASSTHROUGH_FOR_WRAPPER = 4, /* intercept the AOT compilers beneath it */
};

/* The daemon says MSG_ALIVE this often; a client gives up after a few missed ones. */
enum { HEARTBEAT_MS = 2000, SILENCE_LIMIT_MS = 10000 };

typedef struct {
    const char *build_id;
    const char *command;
    Strings args; /* with response files expanded */
    const char *cwd;
    Strings env;
    Strings settings; /* the request's own, as NAME=VALUE */
    uint32_t flags;   /* REQUEST_* */
} Request;

Bytes request_encode(const Request *request, Arena *arena);
/* The request points into the reader's bytes. */
bool request_decode(Reader in, Arena *arena, Request *request);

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

/* A job for the client to run in its own directory. Any number may be under way. */
typedef struct {
    RunKind kind;
    Strings words; /* the command; for a probe, what to insert after the client's own program */
    Strings env_changes;
    bool is_observed;
    ObserveMode mode;
    Strings writable;         /* the write sandbox of an observed job */
    uint32_t timeout_seconds; /* 0 for none */
    const char *awaited_file; /* a name in the client's temporary directory, or NULL */
} JobOrder;

Bytes job_order_encode(const JobOrder *order, Arena *arena);
/* The order points into the reader's bytes. */
bool job_order_decode(Reader in, Arena *arena, JobOrder *order);

/* The payload of MSG_JOB_ENDED, which lacks the transcript. */
Bytes job_outcome_encode(const RunResult *result, Arena *arena);
bool job_outcome_decode(Reader in, RunResult *result);

/* The payload of MSG_SPECULATE: a link to send again, with other device code in the place of an
 * object's. */
typedef struct {
    Bytes request;
    const char *object;      /* absolute; it still has the old code */
    const char *replacement; /* in the client's directory */
    const char *source;      /* once this changes, the work is stale */
} SpeculationOrder;

Bytes speculation_order_encode(const SpeculationOrder *order, Arena *arena);
/* The order points into the reader's bytes. */
bool speculation_order_decode(Reader in, SpeculationOrder *order);

/* What became of a job's call. */
typedef struct {
    bool is_done;     /* its files are written; otherwise the job makes the call itself */
    Bytes transcript; /* for the job to print */
} CallAnswer;

Bytes call_answer_encode(const CallAnswer *answer, Arena *arena);
bool call_answer_decode(Reader in, CallAnswer *answer);
