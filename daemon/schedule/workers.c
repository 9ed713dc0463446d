/* The threads of a batch take indices from one counter. When a thread cannot be started, the
 * others do its part, so a shortage of threads only costs time. */
#include "daemon/schedule/workers.h"

#include "base/arena.h"
#include "base/lock.h"

#include <signal.h>
#include <stdint.h>
#include <stdlib.h>

enum { STACK_SIZE = 2 << 20 };

typedef struct {
    pthread_mutex_t mutex;
    size_t count, next, failed_index;
    WorkerTask *task;
    void *context;
    Error *err;
} Batch;

static bool take_next(Batch *batch, size_t *index)
{
    LOCK(&batch->mutex);
    *index = batch->next++;
    return *index < batch->count && batch->failed_index == SIZE_MAX;
}

static void *work(void *argument)
{
    Batch *batch = argument;
    Error err;
    for (size_t index; take_next(batch, &index);) {
        if (batch->task(batch->context, index, &err))
            continue;
        LOCK(&batch->mutex);
        if (index < batch->failed_index) {
            batch->failed_index = index;
            *batch->err = err;
        }
    }
    return NULL;
}

bool workers_run(size_t count, size_t width, WorkerTask *task, void *context, Error *err)
{
    Batch batch = { PTHREAD_MUTEX_INITIALIZER, count, 0, SIZE_MAX, task, context, err };
    size_t wanted = count < width ? count : width, started = 0;
    pthread_t *threads = must_calloc(wanted, sizeof *threads);
    while (started + 1 < wanted && worker_thread_start(&threads[started], work, &batch))
        started++;
    work(&batch);
    while (started)
        pthread_join(threads[--started], NULL);
    free(threads);
    return batch.failed_index == SIZE_MAX;
}

sigset_t stop_signals(void)
{
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGTERM);
    sigaddset(&signals, SIGINT);
    return signals;
}

bool worker_thread_start(pthread_t *thread, void *(*function)(void *), void *argument)
{
    sigset_t blocked = stop_signals(), before;
    pthread_sigmask(SIG_BLOCK, &blocked, &before);
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, STACK_SIZE);
    bool started = pthread_create(thread, &attributes, function, argument) == 0;
    pthread_attr_destroy(&attributes);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return started;
}
