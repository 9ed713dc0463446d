/* One request, from its arrival to its answer. It runs on a thread of its own, and on worker
 * threads while it has misses. Everything in it lives in its arena. */
#pragma once

#include "base/map.h"
#include "daemon/request/link_report.h"
#include "daemon/request/peer.h"
#include "daemon/request/scratch.h"
#include "daemon/request/services.h"

#include <pthread.h>

/* What snapshot.c has found out for one request. Only that module looks inside. */

typedef struct {
    pthread_mutex_t mutex; /* held while the client is asked */
    Map roots;             /* by name */
    Map spots;             /* by look and path */
    Map states;            /* by encoded reads */
    Map named;             /* what the link report has been told of */
} ClientSnapshot;

static inline ClientSnapshot snapshot_empty(Arena *arena)
{
    Map empty = { .arena = arena };
    return (ClientSnapshot){ PTHREAD_MUTEX_INITIALIZER, empty, empty, empty, empty };
}

/* What the client is told at the end. For the session's own thread, but for the warnings. */
typedef struct {
    Buffer transcript; /* what it has yet to print */
    Strings warnings;
    Strings outputs_to_remove; /* which it removes, since the link has failed */
    int status;                /* of a command that ran to its end */
} Reply;

/* A temporary directory of the client's, made when client_jobs.c first needs it. */
typedef struct {
    pthread_mutex_t mutex;
    const char *path;
    atomic_uint job_count;
    pthread_rwlock_t tools_lock; /* shared by the tools that run in a sandbox */
} ClientDirectory;

/* What slot.c asks of the client's jobserver. */
typedef struct {
    pthread_mutex_t mutex;
    unsigned jobs;      /* that run here, or wait to */
    atomic_uint wanted; /* tokens, as the client was last told */
} TokenDemand;

/* The keys of the work that execute.c has done for it, or has counted as saved. */
typedef struct {
    Map keys;
    Map prefetched; /* by key: the Action that a prefetch has built, until it is first needed */
} Accounted;

/* How its jobs have fared on the cluster. */
typedef struct {
    atomic_uint successes, failures;
    atomic_bool has_warned_serial; /* that the allocation runs one job at a time */
} ClusterUse;

typedef struct Session {
    Arena *arena;
    Services *services;
    const Policy *policy;

    /* Who asks, and for what. */
    Peer *peer; /* NULL for the daemon's own work */
    uid_t user;
    Request request;
    Strings args; /* the request's */
    Settings settings;
    Strings env;         /* the request's, as a wrapper around the driver has changed it */
    Strings env_changes; /* those changes */

    /* How it is done. */
    DigestAlgorithm algorithm;
    /* Set for the second attempt, after an input or a blob changed under the first. Everything is
     * then copied as soon as it is found, so that it cannot happen again. */
    bool copies_inputs;
    bool rechecks;         /* it builds its hits again, and compares */
    struct Session *owner; /* if it only prefetches for that one; else NULL */
    bool runs_wrappers;    /* there is no plain command to pass through, so they run uncached */
    uint64_t input_limit;  /* of one file's size; 0 for none */

    /* Its parts, each of which one module looks after. */
    Cancellation cancellation;
    Quota quota;
    Scratch scratch;
    LinkReport report;
    ClientSnapshot snapshot;
    ClientDirectory client_directory;
    TokenDemand tokens;
    ClusterUse cluster_use;
    struct RemoteUse *remote_use; /* NULL for the daemon's own work */
    pthread_mutex_t lists_mutex;  /* guards the next two, and the reply's warnings */
    BlobIds blobs_read;           /* by blob.c, as the next link of its output will again */
    Accounted accounted;
    Reply reply;

    /* What has happened so far. */
    _Atomic uint64_t counts[COUNTER_COUNT];
    atomic_bool did_device_work;  /* which makes the link a miss */
    atomic_bool found_difference; /* in a recheck */
    atomic_bool shows_progress;   /* a queue does, so those inside it do not */
} Session;

Session *session_create(Services *services, Peer *peer);
/* One with the same request, in the background, which can be cancelled alone. */
Session *session_create_for_prefetch(Session *owner);
/* Copies the request out of the frame. Fails with ERR_INPUT. */
bool session_accept(Session *session, const Frame *frame, Error *err);
void session_destroy(Session *session);

/* Forgets what a first attempt has found out and printed, for a second that copies its inputs. */
void session_start_over(Session *session);

/* Stops the session's jobs and wakes its waits. Any thread. */
void session_cancel(Session *session);
/* Fails with ERR_CANCELLED once the session is cancelled. */
bool session_is_wanted(const Session *session, Error *err);

/* A speculative link only fills the store: it writes and prints nothing, and is not counted as a
 * link. */
bool session_is_speculative(const Session *session);
/* The value of a variable of the client, or NULL. */
const char *session_getenv(const Session *session, const char *name);
/* Absolute, and without "." and "..". Links are not followed. */
const char *session_tidy_path(const Session *session, const char *path);
/* For the store and the log: $NAME takes the place of a variable's value that a message quotes, as
 * another program's may. A value stays if it has under four bytes, is true or false, starts the
 * path of the link's directory, names the mode, or is a flag of the command. */
const char *session_without_values(const Session *session, const char *message);
/* For the remote cache and the executor: the client's environment and directory, or the daemon's
 * where it has settings of its own. */
Strings session_service_environment(const Session *session);
const char *session_service_directory(const Session *session);
void session_count(Session *session, Counter counter, uint64_t amount);

PRINTF_LIKE(3) void session_print(Session *session, int stream, const char *format, ...);
void session_print_transcript(Session *session, Bytes transcript);
/* For the log, `explain` and, at the end of the request, the user. Any thread. */
PRINTF_LIKE(2) void session_warn(Session *session, const char *format, ...);
/* Sends what was printed so far. Until then, a new attempt can still discard it. */
bool session_flush_prints(Session *session, Error *err);
