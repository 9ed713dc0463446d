/* A link does not wait for its uploads. Each result is hard-linked into a directory of our own,
 * which outlives the request and eviction, and is sent from the queue.
 *
 * A hit only queues its keys. The task asks the remote, and takes the result from the store if the
 * remote lacks it. So that this happens once and not on every hit, each remote remembers which
 * results have been seen to. It forgets them all when one is lost to trouble that may pass, and
 * when a flush reports any loss: a job that is run again must not pass with the results unsent. */
#include "daemon/remote/uploads.h"

#include "base/clock.h"
#include "base/file_stamp.h"
#include "base/files.h"
#include "base/list.h"
#include "base/lock.h"
#include "cache/compression.h"
#include "cache/remote/entry.h"
#include "daemon/action/variants.h"
#include "daemon/request/log.h"
#include "daemon/schedule/workers.h"

#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

typedef struct UploadQueue UploadQueue;
typedef struct UploadTask UploadTask;

/* Does a task's work, and frees its `details`. */
typedef void UploadWork(UploadTask *task, void *details);

/* This walks the remote's chain of variants as a link would, but after the client has gone. All
 * that is left of its files and variables is the state of what our own result read. That is
 * enough to pass a variant which read the same things. One that read others cannot be judged,
 * and ends the walk, since no entry that may be sound is overwritten. */

enum { ATTEMPTS = 5, SILENCE_SECONDS = 10, LONGEST_LOOKUP_SECONDS = 180 };

static DiscoveredInputs conditions_of(const Record *record)
{
    return get_discovered_inputs(&(Reader){ .rest = record->metadata });
}

/* A damaged entry counts as absent, so that it is replaced. */
static RemoteStatus fetch_entry(Remote *remote, const Digest *entry_key, Arena *arena,
                                RemoteEntry *entry, Error *err)
{
    Buffer encoded = { .arena = arena };
    Deadline deadline =
        deadline_in(SILENCE_SECONDS * NS_PER_SECOND, LONGEST_LOOKUP_SECONDS * NS_PER_SECOND, -1);
    Receiver receiver = receiver_into(&encoded, REMOTE_ENTRY_LIMIT);
    RemoteRequest request = { .name = remote_entry_name(entry_key, arena),
                              .receiver = &receiver,
                              .deadline = &deadline };
    RemoteStatus status = remote_send(remote, &request, ATTEMPTS, err);
    if (status == REMOTE_UNFIT)
        return REMOTE_ABSENT;
    if (status == REMOTE_OK
        && !remote_entry_decode(buffer_bytes(&encoded), entry_key, arena, entry))
        return REMOTE_ABSENT;
    return status;
}

/* `record` is a result of the action `key`. REMOTE_ABSENT means that it belongs at *entry_key, and
 * REMOTE_OK that there is nothing to upload. */
static RemoteStatus find_remote_miss(Remote *remote, const char *name_space, const Digest *key,
                                     const Record *record, Digest *entry_key, Error *err)
{
    LOCAL_ARENA(arena);
    DiscoveredInputs ours = conditions_of(record);
    Digest variant = *key;
    for (int step = 0; step < VARIANT_LIMIT; step++) {
        *entry_key = remote_entry_key(&variant, name_space, arena);
        RemoteEntry entry;
        RemoteStatus status = fetch_entry(remote, entry_key, arena, &entry, err);
        if (status != REMOTE_OK)
            return status;
        DiscoveredInputs theirs = conditions_of(&entry.record);
        bool can_be_judged = theirs.reads.size && bytes_equal(theirs.reads, ours.reads);
        if (!can_be_judged || digest_equal(&theirs.state, &ours.state))
            return REMOTE_OK;
        variant = variant_key_after(&variant, &ours.state, arena);
    }
    return REMOTE_OK;
}

enum { BLOBS_AT_ONCE = 4, LONGEST_SECONDS = 3600 };

typedef struct {
    Remote *remote;
    const Strings *paths;
    BlobId *objects;
    RemoteStatus *statuses; /* of each blob that was tried */
} Sending;

RemoteStatus upload_object(Remote *remote, const char *name, Bytes content, Error *err)
{
    Deadline deadline =
        deadline_in(SILENCE_SECONDS * NS_PER_SECOND, LONGEST_SECONDS * NS_PER_SECOND, -1);
    RemoteRequest request = { .name = name, .content = content, .deadline = &deadline };
    return remote_send(remote, &request, ATTEMPTS, err);
}

static bool map_compressed(const char *path, Bytes *compressed, Error *err)
{
    LOCAL_ARENA(arena);
    const char *packed = text_format(arena, "%s.zst", path);
    AUTO_CLOSE int plain = open(path, O_RDONLY | O_CLOEXEC);
    AUTO_CLOSE int fd = open(packed, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    bool ok =
        ((plain >= 0 && fd >= 0) || fail_errno(err, ERR_SYSTEM, "cannot compress %s", path))
        && compress_file(plain, (uint64_t)file_stamp_at(path).size, fd, err)
        && (file_map(packed, compressed) || fail_errno(err, ERR_SYSTEM, "cannot read %s", packed));
    unlink(packed);
    return ok;
}

static bool send_blob(void *context, size_t index, Error *err)
{
    const Sending *sending = context;
    LOCAL_ARENA(arena);
    AUTO_UNMAP Bytes compressed = { 0 };
    RemoteStatus status = REMOTE_UNFIT;
    if (map_compressed(sending->paths->items[index], &compressed, err)) {
        BlobId *object = &sending->objects[index];
        *object = (BlobId){ digest_of(DIGEST_SHA256, compressed), compressed.size };
        /* Without asking whether it is there: that would cost as much, and heal no damage. */
        status = upload_object(sending->remote, remote_object_name(&object->digest, arena),
                               compressed, err);
    }
    sending->statuses[index] = status;
    return status == REMOTE_OK;
}

/* Blobs are started in order, so all before it were tried. */
static RemoteStatus first_failure(const Sending *sending)
{
    size_t index = 0;
    while (sending->statuses[index] == REMOTE_OK)
        index++;
    return sending->statuses[index];
}

/* `paths` are the files of the record's outputs. */
static RemoteStatus upload_result(Remote *remote, const Digest *key, const Record *record,
                                  const Strings *paths, Error *err)
{
    LOCAL_ARENA(arena);
    Sending sending = { remote, paths, arena_array(arena, BlobId, paths->count),
                        arena_array(arena, RemoteStatus, paths->count) };
    if (!workers_run(paths->count, BLOBS_AT_ONCE, send_blob, &sending, err))
        return first_failure(&sending);
    RemoteEntry entry = { *record, { sending.objects, paths->count, 0 } };
    Bytes encoded;
    if (!remote_entry_encode(&entry, key, arena, &encoded))
        return remote_failure(err, REMOTE_UNFIT, "its diagnostics are too long for an entry");
    return upload_object(remote, remote_entry_name(key, arena), encoded, err);
}

/* A few threads work through the tasks oldest first. A task stays in the list until it has
 * finished, so a flush only has to wait for the list's head to pass the tasks that were there
 * before it. A task that follows from another takes that one's place in the order. */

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

static UploadQueue *upload_queue_create(void)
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

/* `parent` is the running task that this one follows from, or NULL. Whoever waits for the parent
 * waits for this one too. */
static void upload_queue_add(UploadQueue *queue, UploadTask *parent, UploadWork *work,
                             void *details)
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

static size_t upload_queue_length(UploadQueue *queue)
{
    LOCK(&queue->mutex);
    return queue->length;
}

/* Waits for the tasks that were queued before this call. Fails if the session is cancelled. */
static bool upload_queue_wait(UploadQueue *queue, const Session *session, Error *err)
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

/* Waits for all that are queued. */
static void upload_queue_destroy(UploadQueue *queue)
{
    begin_closing(queue);
    serve_tasks(queue);
    for (size_t i = 0; i < queue->thread_count; i++)
        pthread_join(queue->threads[i], NULL);
    free(queue);
}

enum { QUEUE_LIMIT = 100000 };

/* A result that was built. One allocation, since thousands may wait. */
typedef struct {
    Uploads *uploads;
    Remote *remote;
    Digest entry_key;
    size_t size;
    char encoded[]; /* the record, then the paths of its outputs */
} Built;

/* A result that was found in the store, and that the remote may lack. */
typedef struct {
    Uploads *uploads;
    Remote *remote;
    SharedPart result;
    uint64_t max_size;
    char name_space[];
} Found;

struct Uploads {
    Arena *arena;
    Store *store;
    Scratch scratch; /* hard links, which outlive the request and eviction */
    UploadQueue *queue;

    pthread_mutex_t mutex;
    uint64_t lost_since_flush;
    char last_loss[512];
};

Uploads *uploads_create(Store *store, const char *store_directory)
{
    Arena *arena = arena_create();
    Uploads *uploads = arena_new(arena, Uploads);
    *uploads = (Uploads){ .arena = arena,
                          .store = store,
                          .queue = upload_queue_create(),
                          .mutex = PTHREAD_MUTEX_INITIALIZER };
    scratch_init(&uploads->scratch, arena, store_directory, NULL);
    return uploads;
}

static void note_loss(Uploads *uploads, const char *shown_remote, const char *cause)
{
    store_count(uploads->store, COUNTER_UPLOADS_LOST, 1);
    LOCK(&uploads->mutex);
    uploads->lost_since_flush++;
    snprintf(uploads->last_loss, sizeof uploads->last_loss, "%.200s: %.300s", shown_remote, cause);
}

/* The next hit on the result tries again. */
static void note_transient_loss(Uploads *uploads, Remote *remote, const char *cause)
{
    remote_forget_results(remote);
    note_loss(uploads, remote_endpoint(remote)->shown, cause);
}

static bool is_paused(Uploads *uploads, Remote *remote)
{
    LOCAL_ARENA(arena);
    const char *cause = remote_pause_cause(remote, UPLOADS, arena);
    if (cause)
        note_transient_loss(uploads, remote, cause);
    return cause;
}

static void note_failure(Uploads *uploads, Remote *remote, RemoteStatus status, const Error *err)
{
    store_count(uploads->store, COUNTER_REMOTE_ERRORS, 1);
    /* One result that does not fit says nothing of the server. A pause is logged only once. */
    bool is_new = true;
    if (status == REMOTE_UNFIT) {
        note_loss(uploads, remote_endpoint(remote)->shown, err->message);
    } else {
        is_new = remote_pause(remote, UPLOADS, err->message, NULL);
        note_transient_loss(uploads, remote, err->message);
    }
    if (is_new)
        log_line("cannot upload to the remote cache: %s", err->message);
}

static void send_result(Uploads *uploads, Remote *remote, const Digest *entry_key,
                        const Record *record, const Strings *paths)
{
    Error err;
    RemoteStatus status = upload_result(remote, entry_key, record, paths, &err);
    if (status == REMOTE_OK)
        store_count(uploads->store, COUNTER_REMOTE_UPLOADS, 1);
    else
        note_failure(uploads, remote, status, &err);
}

static void remove_files(const Strings *paths)
{
    vec_each (path, paths)
        unlink(*path);
}

static void send_built(UploadTask *task, void *details)
{
    (void)task;
    Built *built = details;
    LOCAL_ARENA(arena);
    Reader in = { .rest = { built->encoded, built->size } };
    Bytes encoded = get_bytes(&in);
    Strings paths = get_strings(&in, arena);
    Record record;
    if (record_decode(encoded, &built->entry_key, arena, &record)
        && !is_paused(built->uploads, built->remote))
        send_result(built->uploads, built->remote, &built->entry_key, &record, &paths);
    remove_files(&paths);
    remote_release(built->remote);
    free(built);
}

static void queue_built(Uploads *uploads, Remote *remote, const Digest *entry_key, Bytes encoded)
{
    Built *built = must_calloc(1, sizeof *built + encoded.size);
    *built = (Built){ uploads, remote_share(remote), *entry_key, encoded.size };
    memcpy(built->encoded, encoded.data, encoded.size);
    upload_queue_add(uploads->queue, NULL, send_built, built);
}

static void probe(UploadTask *task, void *remote)
{
    (void)task;
    remote_probe(remote);
    remote_release(remote);
}

void uploads_add_probe(Uploads *uploads, Remote *remote)
{
    upload_queue_add(uploads->queue, NULL, probe, remote_share(remote));
}

static bool hold_outputs(Session *session, const Action *action, Strings *paths, Error *err)
{
    Uploads *uploads = session->services->remote_service->uploads;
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

/* NULL where nothing is to be uploaded. */
static Remote *remote_for_uploads(Session *session)
{
    if (session->settings.of[SETTING_REMOTE_READ_ONLY].number)
        return NULL;
    Remote *remote = remote_in_use(session);
    if (!remote)
        note_loss(session->services->remote_service->uploads,
                  setting_shown(&session->settings, SETTING_REMOTE, session->arena),
                  "its settings are wrong; see syclink doctor");
    return remote;
}

/* Whether the result has yet to be seen to. From now on it has been. */
static bool claim(Remote *remote, const char *name_space, const Digest *local_key)
{
    LOCAL_ARENA(arena);
    Digest name = remote_entry_key(local_key, name_space, arena);
    return remote_note_result(remote, &name);
}

void uploads_add(Session *session, const Action *action, const Record *record)
{
    if (!sharing_takes(session, action->kind) || !record->outputs.count)
        return;
    bool is_nested = action->kind->work == WORK_NESTED;
    /* The parts of a nested one have just been added themselves. */
    if (!is_nested)
        shared_parts_add(session, action);
    Remote *remote = remote_for_uploads(session);
    if (!remote)
        return;
    const Setting *settings = session->settings.of;
    const char *name_space = settings[SETTING_REMOTE_NAMESPACE].text;
    claim(remote, name_space, &action->local_key);
    if (!outweighs_round_trip(remote, is_nested, record->cost_us)
        || !record_fits_remote(record, settings[SETTING_REMOTE_MAX_SIZE].number))
        return;
    LOCAL_ARENA(arena);
    Strings paths = { 0 };
    Error err;
    if (!hold_outputs(session, action, &paths, &err)) {
        note_transient_loss(session->services->remote_service->uploads, remote, err.message);
        remove_files(&paths);
        return;
    }
    Digest key = remote_entry_key(&action->remote_key, name_space, arena);
    Buffer encoded = { .arena = arena };
    put_bytes(&encoded, record_encode(record, &key, arena));
    put_strings(&encoded, &paths);
    queue_built(session->services->remote_service->uploads, remote, &key, buffer_bytes(&encoded));
}

static bool export_outputs(Uploads *uploads, const Record *record, Arena *arena, Strings *paths,
                           Error *err)
{
    scratch_forget_if_deleted(&uploads->scratch);
    vec_each (output, &record->outputs) {
        const char *path;
        if (!scratch_name(&uploads->scratch, arena, &path, err)
            || !store_export_blob(uploads->store, output, path, err))
            return false;
        vec_push(arena, paths, path);
    }
    return true;
}

static void send_if_lacking(const Found *found)
{
    LOCAL_ARENA(arena);
    Uploads *uploads = found->uploads;
    Record record;
    if (!store_get(uploads->store, &found->result.local_key, arena, &record))
        return;
    if (!record.outputs.count || !record_fits_remote(&record, found->max_size)
        || !outweighs_round_trip(found->remote, found->result.is_nested, record.cost_us))
        return;
    Digest entry_key;
    Error err;
    RemoteStatus status = find_remote_miss(found->remote, found->name_space, &found->result.key,
                                           &record, &entry_key, &err);
    if (status == REMOTE_OK)
        return;
    if (status != REMOTE_ABSENT) {
        note_failure(uploads, found->remote, status, &err);
        return;
    }
    Strings paths = { 0 };
    if (export_outputs(uploads, &record, arena, &paths, &err))
        send_result(uploads, found->remote, &entry_key, &record, &paths);
    else
        note_transient_loss(uploads, found->remote, err.message);
    remove_files(&paths);
}

static UploadWork send_found;

static void queue_found(UploadTask *parent, const Found *found, const char *name_space)
{
    if (!claim(found->remote, name_space, &found->result.local_key))
        return;
    size_t size = strlen(name_space) + 1;
    Found *queued = must_calloc(1, sizeof *queued + size);
    *queued =
        (Found){ found->uploads, remote_share(found->remote), found->result, found->max_size };
    memcpy(queued->name_space, name_space, size);
    upload_queue_add(found->uploads->queue, parent, send_found, queued);
}

/* The remote may have a whole and lack its parts, so they are asked for in any case. */
static void queue_parts(UploadTask *task, const Found *whole)
{
    LOCAL_ARENA(arena);
    SharedParts parts = shared_parts_load(whole->uploads->store, &whole->result, arena);
    vec_each (part, &parts)
        queue_found(task, &(Found){ whole->uploads, whole->remote, *part, whole->max_size },
                    whole->name_space);
}

static void send_found(UploadTask *task, void *details)
{
    Found *found = details;
    if (!is_paused(found->uploads, found->remote)) {
        queue_parts(task, found);
        send_if_lacking(found);
    }
    remote_release(found->remote);
    free(found);
}

void uploads_add_found(Session *session, const Action *action)
{
    if (!sharing_takes(session, action->kind))
        return;
    shared_parts_add(session, action);
    Remote *remote = remote_for_uploads(session);
    if (!remote)
        return;
    const Setting *settings = session->settings.of;
    Found found = { session->services->remote_service->uploads, remote, shared_part_of(action),
                    settings[SETTING_REMOTE_MAX_SIZE].number };
    queue_found(NULL, &found, settings[SETTING_REMOTE_NAMESPACE].text);
}

void uploads_note_download(Session *session, const Action *action)
{
    shared_parts_add(session, action);
    claim(remote_in_use(session), session->settings.of[SETTING_REMOTE_NAMESPACE].text,
          &action->local_key);
}

size_t uploads_pending(Uploads *uploads)
{
    return upload_queue_length(uploads->queue);
}

bool uploads_flush(Session *session, const char **losses, Error *err)
{
    Uploads *uploads = session->services->remote_service->uploads;
    if (!upload_queue_wait(uploads->queue, session, err))
        return false;
    LOCK(&uploads->mutex);
    unsigned long long count = uploads->lost_since_flush;
    *losses = NULL;
    if (!count)
        return true;
    *losses = text_format(session->arena, "%llu %s not uploaded to %s", count,
                          count == 1 ? "result was" : "results were", uploads->last_loss);
    uploads->lost_since_flush = 0;
    remotes_forget_results(session->services->remote_service->remotes);
    return true;
}

void uploads_destroy(Uploads *uploads)
{
    if (!uploads)
        return;
    upload_queue_destroy(uploads->queue);
    scratch_remove(&uploads->scratch);
    arena_destroy(uploads->arena);
}
