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

typedef enum {
    /* From the client. */
    MSG_REQUEST = 1,        /* Request (any build) */
    MSG_OPENED = 2,         /* a u32 errno for each path; one for each that is 0 */
    MSG_DIRECTORY_MADE = 3, /* text path */
    MSG_RAN = 4,            /* a job's outcome; what it printed, and its observer's report */
    MSG_TOKENS = 5,         /* u32 jobserver tokens held, at any time */
    MSG_EXAMINED = 6,       /* PathMetadata for each question */
    MSG_PAUSED = 7,         /* JobPause */
    MSG_EVENT = 8,          /* JobEvent; those of MSG_RAN, if a job has ended */

    /* From the daemon. The first three end the conversation. */
    MSG_DONE = 64,           /* u32 exit status, text error, strings paths to remove (any build) */
    MSG_PASSTHROUGH = 65,    /* u32 PASSTHROUGH_*, text reason (any build) */
    MSG_OUTDATED = 66,       /* nothing: connect again, and start a daemon if need be (any build) */
    MSG_ALIVE = 67,          /* nothing (any build) */
    MSG_OPEN = 68,           /* strings paths; answered by MSG_OPENED */
    MSG_PRINT = 69,          /* a transcript (any build) */
    MSG_WRITE = 70,          /* text path, u64 size, u32 WRITE_*; the content */
    MSG_MAKE_DIRECTORY = 71, /* nothing; answered by MSG_DIRECTORY_MADE */
    MSG_RUN = 72,            /* JobOrder; answered by MSG_RAN, unless its flags say otherwise */
    MSG_PROGRESS = 73,       /* text kind, u32 done, u32 total */
    MSG_RESULT = 74,         /* the data that a command returns */
    MSG_WANT_TOKENS = 75,    /* u32 count; answered by MSG_TOKENS */
    MSG_EXAMINE = 76,        /* u32 count of (u32 Look, text path); answered by MSG_EXAMINED */
    MSG_RESUME = 77,         /* CallAnswer; answered by MSG_PAUSED */
    MSG_AWAIT_EVENT = 78,    /* u32 timeout in milliseconds, or 0; answered by MSG_EVENT */
    MSG_STOP_JOB = 79,       /* u32 number of a job under RUN_IN_BACKGROUND */
    MSG_SPECULATE = 80,      /* SpeculationOrder */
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
    RUN_PROBE = 1,          /* the client's own command, with the words added */
    RUN_OBSERVED = 2,       /* under syclink-observe */
    RUN_CAPTURED = 4,       /* what it prints goes to the daemon */
    RUN_INTERCEPTING = 8,   /* it pauses at each program that it starts; answered by MSG_PAUSED */
    RUN_IN_BACKGROUND = 16, /* in the background, with no answer; such jobs are numbered from 0 */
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

/* The payload of MSG_RUN. */
typedef struct {
    uint32_t flags; /* RUN_* */
    Strings words;  /* the command; for a probe, what to insert after the client's own program */
    Strings env_changes;
    Strings writable;         /* the write sandbox of an observed job */
    uint32_t timeout_seconds; /* of a captured job; 0 for none */
} JobOrder;

Bytes job_order_encode(const JobOrder *order, Arena *arena);
bool job_order_decode(Reader in, Arena *arena, JobOrder *order);

/* The payload of MSG_RAN. A transcript travels beside it, as a descriptor. */
Bytes job_outcome_encode(const RunResult *result, Arena *arena);
bool job_outcome_decode(Reader in, RunResult *result);

enum { NO_JOB = INT32_MAX };

/* The payload of MSG_EVENT. A job's transcript and its observer's report travel beside it. */
typedef struct {
    Strings written; /* the names of files in the client's directory that a job has closed */
    uint32_t ended;  /* the number of a job under RUN_IN_BACKGROUND, counted from 0; or NO_JOB */
    RunResult result;
} JobEvent;

Bytes job_event_encode(const JobEvent *job_event, Arena *arena);
/* The names point into the reader's bytes. */
bool job_event_decode(Reader in, Arena *arena, JobEvent *job_event);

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

/* The payload of MSG_PAUSED: a job under RUN_INTERCEPTING is about to run `call`. With no call, it
 * has ended. */
typedef struct {
    Strings call;
    uint32_t exit_status;
} JobPause;

Bytes job_pause_encode(const JobPause *pause, Arena *arena);
/* The words point into the reader's bytes. */
bool job_pause_decode(Reader in, Arena *arena, JobPause *pause);

/* The payload of MSG_RESUME: what became of that call. */
typedef struct {
    bool is_done;     /* its files are written; otherwise the job makes the call itself */
    Bytes transcript; /* for the job to print */
} CallAnswer;

Bytes call_answer_encode(const CallAnswer *answer, Arena *arena);
bool call_answer_decode(Reader in, CallAnswer *answer);
