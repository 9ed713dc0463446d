/* One request, from its arrival to its answer. It runs on a thread of its own, and on worker
 * threads while it has misses. Everything in it lives in its arena. */
#pragma once

#include "daemon/farm/farm.h"
#include "daemon/request/journal.h"
#include "daemon/request/peer.h"
#include "daemon/request/scratch.h"
#include "daemon/request/services.h"

typedef enum { HERE, ON_CLUSTER, PLACE_COUNT } Place;

typedef struct Session {
    Arena *arena;
    Services *services;
    Peer *peer; /* NULL for the daemon's own work */
    uid_t user;
    Request request;
    Strings env;         /* the request's, as a wrapper around the driver has changed it */
    Strings env_changes; /* those changes */
    Settings settings;
    struct View *view;
    DigestAlgorithm algorithm;
    Scratch scratch;
    Journal journal;
    Farm farm;

    /* Set for the second attempt, after an input or a blob changed under the first. Everything is
     * then copied as soon as it is found, so that it cannot happen again. */
    bool careful;
    bool rechecks; /* builds its hits again, and compares */
    atomic_bool did_device_work, found_difference;
    uint64_t input_limit; /* of one file's size; 0 for none */
    bool is_guess;        /* it does work that another session may or may not want */
    pthread_mutex_t client_folder_mutex, warnings_mutex;
    const char *client_folder;
    atomic_uint client_job_count;
    Strings warnings;
    Strings spoiled_outputs; /* which the client removes if the link has failed */
    Buffer transcript;       /* what the client has yet to print; for the session's own thread */
    int status;

    atomic_bool cancelled;
    int cancel_fd;              /* readable once cancelled */
    atomic_bool in_background;  /* a rehearsal that no real request waits for */
    atomic_bool shows_progress; /* while a batch of jobs does, so that those inside it do not */
    atomic_uint job_allowance, tokens_wanted; /* under a jobserver */
    pthread_mutex_t demand_mutex;
    unsigned job_demand;
    unsigned running_jobs[PLACE_COUNT]; /* each guarded by its scheduler */
} Session;

Session *session_create(Services *services, Peer *peer);
/* Copies the request out of the frame. Fails with ERR_INPUT. */
bool session_accept(Session *session, const Frame *frame, Error *err);
void session_destroy(Session *session);

/* Forgets what a first attempt has found out and printed, for a careful second one. */
void session_start_over(Session *session);

/* Stops the session's jobs and wakes its waits. Any thread. */
void session_cancel(Session *session);
/* Fails with ERR_CANCELLED once the session is cancelled. */
bool session_is_wanted(const Session *session, Error *err);

/* A rehearsal only fills the store: it writes and prints nothing, and is not counted as a link. */
bool session_is_rehearsal(const Session *session);
/* The value of a variable of the client, or NULL. */
const char *session_getenv(const Session *session, const char *name);
void session_count(Session *session, Counter counter, uint64_t amount);

PRINTF_LIKE(3) void session_print(Session *session, int stream, const char *format, ...);
void session_print_transcript(Session *session, Bytes transcript);
/* For the log, `explain` and, at the end of the request, the user. Any thread. */
PRINTF_LIKE(2) void session_warn(Session *session, const char *format, ...);
void session_print_warnings(Session *session);
/* Sends what was printed so far. Until then, a new attempt can still discard it. */
bool session_flush_prints(Session *session, Error *err);

/* Ends the request so that the client runs the original command, counted under `reason`. */
PRINTF_LIKE(3) bool error_decline(Error *err, Counter reason, const char *format, ...);
#define decline(...) error_failed(error_decline(__VA_ARGS__))
