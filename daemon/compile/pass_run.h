/* One run of one pass: by a copy of a parked compiler where that can stand for the real thing, and
 * otherwise in the client, as the driver would run it. */
#pragma once

#include "daemon/compile/last_compile.h"
#include "daemon/compile/parked_pass.h"
#include "daemon/compile/pass_result.h"
#include "daemon/request/client_jobs.h"

typedef struct {
    /* What is to run. The caller sets these, and the mutex. */
    Session *session;
    const Compile *compile;
    const Job *job;
    const char *label;
    Integration files; /* for the host pass, as are the next three */
    bool is_guess;
    bool is_front_end;
    Blob *device_code;  /* under the new offload driver */
    ParkedPass *parked; /* NULL to run in the client */
    int64_t edited_since_ns, last_compile_ns;
    _Atomic uint32_t *lessons; /* which it heeds, and adds to */
    /* Told of the files as soon as a device pass in the client has written them; may be NULL. */
    void (*on_files)(void *context, Integration files);
    void *context;

    PassResult result;

    pthread_mutex_t mutex; /* for the rest */
    bool is_stopped, will_restart, is_in_daemon;
    ClientJob *in_client;
} PassRun;

/* A pass that finds errors in the source is a result, and so is one that was stopped. Anything with
 * which the driver would have done otherwise is ERR_PASSTHROUGH. */
bool pass_run(PassRun *run, Error *err);
/* Any thread. If the pass `will_restart`, its compiler is allowed to park first. */
void pass_run_stop(PassRun *run, bool will_restart);
