#pragma once

#include "base/error.h"

#include <pthread.h>
#include <signal.h>
#include <stddef.h>

typedef bool WorkerTask(void *context, size_t index, Error *err);

/* Runs tasks 0 to count - 1, in that order, on up to `width` threads, of which the caller's is one.
 * After a failure no more are started, and the error of the lowest failed index is returned. */
bool workers_run(size_t count, size_t width, WorkerTask *task, void *context, Error *err);

/* The signals that ask the daemon to end. */
sigset_t stop_signals(void);
/* Starts a thread that leaves those signals to the loop. */
bool worker_thread_start(pthread_t *thread, void *(*function)(void *), void *argument);
