/* A link does not wait for its uploads. Each result is hard-linked into a folder of our own, which
 * outlives the request and eviction, and a few threads work through the tasks oldest first. A task
 * stays in the list until it has finished, so a flush only has to wait for the list's head to pass
 * the tasks that were there before it. */
#include "daemon/farm/uploads.h"

#include "base/clock.h"
#include "base/list.h"
#include "base/lock.h"
#include "cache/remote/entry.h"
#include "daemon/farm/upload.h"
#include "daemon/request/log.h"
#include "daemon/schedule/workers.h"

#include <stdio.h>
#include <unistd.h>

enum { THREAD_LIMIT = 8, QUEUE_LIMIT = 100000 };

/* One allocation, since thousands may wait. A probe has no record. */
typedef struct Task {
    TAILQ_ENTRY(Task) place;
    uint64_t number; /* in the order of arrival */
    bool is_taken;   /* by a thread */
    Remote *remote;
    Digest key;
    size_t size;
    char encoded[]; /* the record, then the paths of its outputs */
} Task;

struct Uploads {
    Arena *arena;
    Store *store;
    Scratch scratch; /* hard links, which outlive the request and eviction */

    pthread_mutex_t mutex;
    pthread_cond_t queued, finished;
    TAILQ_HEAD(, Task) tasks; /* oldest first, until each has finished */
    size_t pending, thread_count;
    pthread_t threads[THREAD_LIMIT];
    uint64_t next_number, lost_since_flush;
    char last_loss[512];
    bool is_closing;
};

Uploads *uploads_create(Store *store, const char *store_folder)
{
    Arena *arena = arena_create();
    Uploads *uploads = arena_new(arena, Uploads);
    *uploads = (Uploads){ .arena = arena,
                          .store = store,
                          .mutex = PTHREAD_MUTEX_INITIALIZER,
                          .queued = PTHREAD_COND_INITIALIZER,
                          .finished = PTHREAD_COND_INITIALIZER };
    TAILQ_INIT(&uploads->tasks);
    scratch_init(&uploads->scratch, arena, store_folder, NULL);
    return uploads;
}

static void note_loss(Uploads *uploads, Remote *remote, const char *cause)
{
    store_count(uploads->store, COUNTER_UPLOADS_LOST, 1);
    LOCK(&uploads->mutex);
    uploads->lost_since_flush++;
    snprintf(uploads->last_loss, sizeof uploads->last_loss, "%s: %s",
             remote_endpoint(remote)->shown, cause);
}

static void send_result(Uploads *uploads, const Task *task, const Record *record,
                        const Strings *paths)
{
    LOCAL_ARENA(arena);
    const char *cause = remote_pause_cause(task->remote, UPLOADS, arena);
    if (cause) {
        note_loss(uploads, task->remote, cause);
        return;
    }
    Error err;
    RemoteStatus status = upload_result(task->remote, &task->key, record, paths, &err);
    if (status == REMOTE_OK) {
        store_count(uploads->store, COUNTER_REMOTE_UPLOADS, 1);
        return;
    }
    note_loss(uploads, task->remote, err.message);
    store_count(uploads->store, COUNTER_REMOTE_ERRORS, 1);
    /* One result that does not fit says nothing of the server. A pause is logged only once. */
    bool is_news = true;
    if (status != REMOTE_UNFIT)
        is_news = remote_pause(task->remote, UPLOADS, err.message, NULL);
    if (is_news)
        log_line("cannot upload to %s: %s", remote_endpoint(task->remote)->shown, err.message);
}

static void perform(Uploads *uploads, const Task *task)
{
    LOCAL_ARENA(arena);
    Reader in = { .rest = { task->encoded, task->size } };
    Bytes encoded = get_bytes(&in);
    Strings paths = get_strings(&in, arena);
    Record record;
    if (record_decode(encoded, &task->key, arena, &record))
        send_result(uploads, task, &record, &paths);
    else
        remote_probe(task->remote);
    vec_each (path, &paths)
        unlink(*path);
}

static void end_task(Uploads *uploads, Task *task)
{
    LOCK(&uploads->mutex);
    TAILQ_REMOVE(&uploads->tasks, task, place);
    remote_release(task->remote);
    free(task);
    uploads->pending--;
    pthread_cond_broadcast(&uploads->finished);
}

/* Waits for one. NULL when the daemon is closing and none is left. */
static Task *take_task(Uploads *uploads)
{
    LOCK(&uploads->mutex);
    for (;;) {
        list_each (task, &uploads->tasks)
            if (!task->is_taken) {
                task->is_taken = true;
                return task;
            }
        if (uploads->is_closing)
            return NULL;
        pthread_cond_wait(&uploads->queued, &uploads->mutex);
    }
}

static void *work(void *uploads)
{
    for (Task *task = take_task(uploads); task; task = take_task(uploads)) {
        perform(uploads, task);
        end_task(uploads, task);
    }
    return NULL;
}

static void enqueue(Uploads *uploads, Remote *remote, const Digest *key, Bytes encoded)
{
    Task *task = must_calloc(1, sizeof *task + encoded.size);
    *task = (Task){ .remote = remote_share(remote), .key = *key, .size = encoded.size };
    memcpy(task->encoded, encoded.data, encoded.size);
    LOCK(&uploads->mutex);
    task->number = uploads->next_number++;
    TAILQ_INSERT_TAIL(&uploads->tasks, task, place);
    uploads->pending++;
    bool wants_thread =
        uploads->pending > uploads->thread_count && uploads->thread_count < THREAD_LIMIT;
    if (wants_thread
        && worker_thread_start(&uploads->threads[uploads->thread_count], work, uploads))
        uploads->thread_count++;
    pthread_cond_signal(&uploads->queued);
}

void uploads_add_probe(Uploads *uploads, Remote *remote)
{
    enqueue(uploads, remote, &(Digest){ .algorithm = DIGEST_SHA256 }, bytes_of(""));
}

static bool hold_outputs(Session *session, const Action *action, Strings *paths, Error *err)
{
    Uploads *uploads = session->services->farm->uploads;
    if (uploads_pending(uploads) >= QUEUE_LIMIT)
        return fail(err, ERR_SYSTEM, "too many uploads are waiting");
    scratch_forget_if_deleted(&uploads->scratch);
    vec_each (output, &action->outputs) {
        const char *path;
        if (!scratch_name(&uploads->scratch, session->arena, &path, err)
            || !blob_stage(session, *output, path, err))
            return false;
        vec_push(session->arena, paths, path);
    }
    return true;
}

void uploads_add(Session *session, const Action *action, const Record *record)
{
    const Setting *settings = session->settings.of;
    if (!sharing_takes(session, action->kind) || !record->outputs.count
        || settings[SETTING_REMOTE_READ_ONLY].number)
        return;
    Remote *remote = farm_remote(session);
    if (!remote || !outweighs_round_trip(remote, action, record->cost_us)
        || !record_fits_remote(session, record))
        return;
    LOCAL_ARENA(arena);
    Strings paths = { 0 };
    Error err;
    if (!hold_outputs(session, action, &paths, &err)) {
        note_loss(session->services->farm->uploads, remote, err.message);
        vec_each (path, &paths)
            unlink(*path);
        return;
    }
    Digest key =
        remote_entry_key(&action->remote_key, settings[SETTING_REMOTE_NAMESPACE].text, arena);
    Buffer encoded = { .arena = arena };
    put_bytes(&encoded, record_encode(record, &key, arena));
    put_strings(&encoded, &paths);
    enqueue(session->services->farm->uploads, remote, &key, buffer_bytes(&encoded));
}

size_t uploads_pending(Uploads *uploads)
{
    LOCK(&uploads->mutex);
    return uploads->pending;
}

bool uploads_flush(Session *session, Error *err)
{
    Uploads *uploads = session->services->farm->uploads;
    LOCK(&uploads->mutex);
    uint64_t end = uploads->next_number;
    while (!TAILQ_EMPTY(&uploads->tasks) && TAILQ_FIRST(&uploads->tasks)->number < end) {
        if (!session_is_wanted(session, err))
            return false;
        struct timespec recheck = timespec_of(wall_ns() + NS_PER_SECOND);
        pthread_cond_timedwait(&uploads->finished, &uploads->mutex, &recheck);
    }
    if (uploads->lost_since_flush)
        session_print(session, STDERR_FILENO,
                      "syclink: warning: %llu results were not uploaded to %s\n",
                      (unsigned long long)uploads->lost_since_flush, uploads->last_loss);
    uploads->lost_since_flush = 0;
    return true;
}

static void begin_closing(Uploads *uploads)
{
    LOCK(&uploads->mutex);
    uploads->is_closing = true;
    pthread_cond_broadcast(&uploads->queued);
}

void uploads_destroy(Uploads *uploads)
{
    if (!uploads)
        return;
    begin_closing(uploads);
    work(uploads);
    for (size_t i = 0; i < uploads->thread_count; i++)
        pthread_join(uploads->threads[i], NULL);
    scratch_remove(&uploads->scratch);
    arena_destroy(uploads->arena);
}
