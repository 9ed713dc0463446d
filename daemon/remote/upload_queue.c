/* A few threads work through the tasks oldest first. A task stays in the list until it has
 * finished, so a flush only has to wait for the list's head to pass the tasks that were there
 * before it. A task that follows from another takes that one's place in the order. */
#include "daemon/remote/upload_queue.h"

#include "base/clock.h"
#include "base/list.h"
#include "base/lock.h"
#include "daemon/schedule/workers.h"

enum { THREAD_LIMIT = 8 };

struct UploadTask {
    TAILQ_ENTRY(UploadTask) place;
    uint64_t number; /* in the order of arrival */
    bool is_taken;   /* by a thread */
    UploadWork *work;
    void *details;
};

struct UploadQueue {
    pthread_mutex_t mutex;
    pthread_cond_t queued, finished;
    TAILQ_HEAD(, UploadTask) tasks; /* oldest first, until each has finished */
    size_t length, thread_count;
    pthread_t threads[THREAD_LIMIT];
    uint64_t next_number;
    bool is_closing;
};

UploadQueue *upload_queue_create(void)
{
    UploadQueue *queue = must_calloc(1, sizeof *queue);
    *queue = (UploadQueue){ .mutex = PTHREAD_MUTEX_INITIALIZER,
                            .queued = PTHREAD_COND_INITIALIZER,
                            .finished = PTHREAD_COND_INITIALIZER };
    TAILQ_INIT(&queue->tasks);
    return queue;
}

static void end_task(UploadQueue *queue, UploadTask *task)
{
    LOCK(&queue->mutex);
    TAILQ_REMOVE(&queue->tasks, task, place);
    free(task);
    queue->length--;
    pthread_cond_broadcast(&queue->finished);
}

/* Waits for one. NULL when the daemon is closing and none is left. */
static UploadTask *take_task(UploadQueue *queue)
{
    LOCK(&queue->mutex);
    for (;;) {
        list_each (task, &queue->tasks)
            if (!task->is_taken) {
                task->is_taken = true;
                return task;
            }
        if (queue->is_closing)
            return NULL;
        pthread_cond_wait(&queue->queued, &queue->mutex);
    }
}

static void *serve_tasks(void *queue)
{
    for (UploadTask *task = take_task(queue); task; task = take_task(queue)) {
        task->work(task, task->details);
        end_task(queue, task);
    }
    return NULL;
}

void upload_queue_add(UploadQueue *queue, UploadTask *parent, UploadWork *work, void *details)
{
    UploadTask *task = must_calloc(1, sizeof *task);
    *task = (UploadTask){ .work = work, .details = details };
    LOCK(&queue->mutex);
    if (parent) {
        task->number = parent->number;
        TAILQ_INSERT_AFTER(&queue->tasks, parent, task, place);
    } else {
        task->number = queue->next_number++;
        TAILQ_INSERT_TAIL(&queue->tasks, task, place);
    }
    queue->length++;
    /* Once it is closing, the threads are being joined, and the parent's own takes the task. */
    bool wants_thread = queue->length > queue->thread_count && queue->thread_count < THREAD_LIMIT
                     && !queue->is_closing;
    if (wants_thread
        && worker_thread_start(&queue->threads[queue->thread_count], serve_tasks, queue))
        queue->thread_count++;
    pthread_cond_signal(&queue->queued);
}

size_t upload_queue_length(UploadQueue *queue)
{
    LOCK(&queue->mutex);
    return queue->length;
}

bool upload_queue_wait(UploadQueue *queue, const Session *session, Error *err)
{
    LOCK(&queue->mutex);
    uint64_t end = queue->next_number;
    while (!TAILQ_EMPTY(&queue->tasks) && TAILQ_FIRST(&queue->tasks)->number < end) {
        if (!session_is_wanted(session, err))
            return false;
        struct timespec recheck = timespec_of(wall_ns() + NS_PER_SECOND);
        pthread_cond_timedwait(&queue->finished, &queue->mutex, &recheck);
    }
    return true;
}

static void begin_closing(UploadQueue *queue)
{
    LOCK(&queue->mutex);
    queue->is_closing = true;
    pthread_cond_broadcast(&queue->queued);
}

void upload_queue_destroy(UploadQueue *queue)
{
    begin_closing(queue);
    serve_tasks(queue);
    for (size_t i = 0; i < queue->thread_count; i++)
        pthread_join(queue->threads[i], NULL);
    free(queue);
}
