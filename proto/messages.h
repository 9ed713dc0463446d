/* What client and daemon say to each other; docs/protocol.md gives each payload. */
#pragma once

#include "base/process.h"
#include "proto/frame.h"

typedef enum {
    /* client to daemon */
    MSG_REQUEST = 1,
    MSG_OPENED = 2,
    MSG_FOLDER_MADE = 3,
    MSG_RAN = 4,
    MSG_TOKENS = 5,
    MSG_EXAMINED = 6,
    MSG_PAUSED = 7,
    MSG_NEWS = 8,
    /* daemon to client */
    MSG_DONE = 64,
    MSG_DECLINED = 65,
    MSG_OUTDATED = 66,
    MSG_ALIVE = 67,
    MSG_OPEN = 68,
    MSG_PRINT = 69,
    MSG_WRITE = 70,
    MSG_MAKE_FOLDER = 71,
    MSG_RUN = 72,
    MSG_PROGRESS = 73,
    MSG_RESULT = 74,
    MSG_WANT_TOKENS = 75,
    MSG_EXAMINE = 76,
    MSG_RESUME = 77,
    MSG_AWAIT_NEWS = 78,
    MSG_STOP_JOB = 79,
    MSG_REHEARSE = 80,
} MessageType;

enum {
    WRITE_CREATE_FOLDERS = 1,
    WRITE_TEMPORARY = 2,
    WRITE_OWN_COPY = 4,
    WRITE_MORE_FOLLOWS = 8,
    WRITE_CONTINUES = 16,
    WRITE_EVEN_ON_FAILURE = 32,
};
enum {
    REQUEST_PROGRESS = 1,
    REQUEST_REHEARSAL = 2,
    REQUEST_JOBSERVER = 4,
    REQUEST_OBSERVES = 8,
    REQUEST_CATCHES = 16,
    REQUEST_JOINS_PARTS = 32,
    REQUEST_COMPILE = 64,
    REQUEST_TERMINAL = 128,
    REQUEST_STAND_IN = 256,
};
enum { RUN_PROBE = 1, RUN_OBSERVED = 2, RUN_CAPTURED = 4, RUN_CATCHING = 8, RUN_ASIDE = 16 };
enum { DECLINED_FOR_FAULT = 1, DECLINED_USE_SHIMS = 2 };

/* The daemon says MSG_ALIVE this often; a client gives up after a few missed ones. */
enum { HEARTBEAT_MS = 2000, SILENCE_LIMIT_MS = 10000 };

typedef struct {
    const char *build_id; /* "" accepts a daemon of any build */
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

/* The payload of MSG_RUN. Only a client with REQUEST_OBSERVES heeds more than the probe flag and
 * the words. */
typedef struct {
    uint32_t flags; /* RUN_* */
    Strings words;  /* the command; for a probe, what to insert after the client's own program */
    Strings env_changes;
    Strings writable;         /* the fence of an observed job */
    uint32_t timeout_seconds; /* of a captured job; 0 for none */
} JobOrder;

Bytes job_order_encode(const JobOrder *order, Arena *arena);
bool job_order_decode(Reader in, Arena *arena, JobOrder *order);

/* The payload of MSG_RAN. A transcript travels beside it, as a descriptor. */
Bytes job_outcome_encode(const RunResult *result, Arena *arena);
bool job_outcome_decode(Reader in, RunResult *result);

enum { NO_JOB = INT32_MAX };

/* The payload of MSG_NEWS. A job's transcript and its observer's report travel beside it. */
typedef struct {
    Strings written; /* the names of files in the client's folder that a job has closed */
    uint32_t ended;  /* the number of a job under RUN_ASIDE, counted from 0; or NO_JOB */
    RunResult result;
} JobNews;

Bytes job_news_encode(const JobNews *news, Arena *arena);
/* The names point into the reader's bytes. */
bool job_news_decode(Reader in, Arena *arena, JobNews *news);

/* The payload of MSG_REHEARSE: a link to send again, with other device code in the place of an
 * object's.
 */
typedef struct {
    Bytes request;
    const char *object;   /* absolute; it still has the old code */
    const char *stand_in; /* in the client's folder */
    const char *source;   /* once this changes, the work is stale */
} RehearsalOrder;

Bytes rehearsal_order_encode(const RehearsalOrder *order, Arena *arena);
/* The order points into the reader's bytes. */
bool rehearsal_order_decode(Reader in, RehearsalOrder *order);

/* The payload of MSG_PAUSED: a job under RUN_CATCHING is about to run `call`. With no call, it has
 * ended. */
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
