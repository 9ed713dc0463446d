/* A link does not wait for its uploads. Each result is hard-linked into a directory of our own,
 * which outlives the request and eviction, and is sent from the queue.
 *
 * A hit only queues its keys. The task asks the remote, and takes the result from the store if the
 * remote lacks it. So that this happens once and not on every hit, each remote remembers which
 * results it has or will have. It forgets them all when one is lost to trouble that may pass, and
 * when a flush reports any loss: a job that is run again must not pass with the results unsent.
 *
 * A few threads work through the tasks oldest first. A task stays in the list until it has
 * finished, so a flush only has to wait for the list's head to pass the tasks that were there
 * before it. */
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

#include <assert.h>
#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

enum { THREAD_LIMIT = 8, QUEUE_LIMIT = 100000, BLOBS_AT_ONCE = 4 };
enum { ATTEMPTS = 5, SILENCE_SECONDS = 10, LONGEST_LOOKUP_SECONDS = 180, LONGEST_SECONDS = 3600 };

/* One allocation, since thousands may wait. */
typedef struct Task {
    void (*work)(Uploads *uploads, struct Task *task);
    Remote *remote;
    Digest entry_key;  /* of a result that was built */
    SharedPart result; /* one that was found in the store, and that the remote may lack */
    uint64_t max_size;
    /* For the first, its record and the paths of its outputs. For the second, the namespace. */
    Bytes data;

    TAILQ_ENTRY(Task) place;
    uint64_t number; /* in the order of arrival */
    bool is_taken;   /* by a thread */
} Task;

struct Uploads {
    Store *store;
    Scratch scratch; /* hard links, which outlive the request and eviction */

    pthread_mutex_t mutex; /* guards the rest */
    pthread_cond_t queued, finished;
    TAILQ_HEAD(, Task) tasks; /* oldest first, until each has finished */
    size_t length, thread_count;
    pthread_t threads[THREAD_LIMIT];
    uint64_t next_number;
    bool is_closing;
    uint64_t lost_since_flush;
    char last_loss[512];
};

Uploads *uploads_create(Arena *arena, Store *store, const char *store_directory)
{
    Uploads *uploads = arena_new(arena, Uploads);
    *uploads = (Uploads){ .store = store,
                          .mutex = PTHREAD_MUTEX_INITIALIZER,
                          .queued = PTHREAD_COND_INITIALIZER,
                          .finished = PTHREAD_COND_INITIALIZER };
    TAILQ_INIT(&uploads->tasks);
    scratch_init(&uploads->scratch, arena, store_directory, NULL);
    return uploads;
}

static void end_task(Uploads *uploads, Task *task)
{
    remote_release(task->remote);
    LOCK(&uploads->mutex);
    assert(task->is_taken && uploads->length);
    TAILQ_REMOVE(&uploads->tasks, task, place);
    free(task);
    uploads->length--;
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

static void *serve_tasks(void *uploads)
{
    for (Task *task = take_task(uploads); task; task = take_task(uploads)) {
        task->work(uploads, task);
        end_task(uploads, task);
    }
    return NULL;
}

/* Queues a copy of `model` and its data. `parent` is the running task that this one follows from,
 * or NULL. Whoever waits for the parent waits for this one too. */
static void queue_task(Uploads *uploads, Task *parent, const Task *model)
{
    Task *task = must_calloc(1, sizeof *task + model->data.size + 1);
    *task = *model;
    task->remote = remote_share(model->remote);
    if (model->data.size)
        memcpy(task + 1, model->data.data, model->data.size);
    task->data.data = (const char *)(task + 1);
    LOCK(&uploads->mutex);
    if (parent) {
        task->number = parent->number;
        TAILQ_INSERT_AFTER(&uploads->tasks, parent, task, place);
    } else {
        task->number = uploads->next_number++;
        TAILQ_INSERT_TAIL(&uploads->tasks, task, place);
    }
    uploads->length++;
    /* Once it is closing, the threads are being joined, and the parent's own takes the task. */
    bool wants_thread = uploads->length > uploads->thread_count
                     && uploads->thread_count < THREAD_LIMIT && !uploads->is_closing;
    if (wants_thread
        && worker_thread_start(&uploads->threads[uploads->thread_count], serve_tasks, uploads))
        uploads->thread_count++;
    pthread_cond_signal(&uploads->queued);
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

static void note_failure(Uploads *uploads, Remote *remote, const Error *err)
{
    store_count(uploads->store, COUNTER_REMOTE_ERRORS, 1);
    /* One result that does not fit says nothing of the server. A pause is logged only once. */
    bool is_new = true;
    if (err->is_transient) {
        is_new = remote_pause(remote, UPLOADS, err->message, NULL);
        note_transient_loss(uploads, remote, err->message);
    } else {
        note_loss(uploads, remote_endpoint(remote)->shown, err->message);
    }
    if (is_new)
        log_line("cannot upload to the remote cache: %s", err->message);
}

typedef struct {
    Remote *remote;
    const Strings *paths;
    BlobId *objects;
} Sending;

RemoteStatus upload_object(Remote *remote, const char *name, Bytes content, Error *err)
{
    Deadline deadline =
        deadline_in(SILENCE_SECONDS * NS_PER_SECOND, LONGEST_SECONDS * NS_PER_SECOND, -1);
    RemoteRequest request = { .name = name, .content = content, .deadline = &deadline };
    return remote_send(remote, &request, ATTEMPTS, err);
}

static bool send_object(Remote *remote, const char *name, Bytes content, Error *err)
{
    RemoteStatus status = upload_object(remote, name, content, err);
    err->is_transient = status != REMOTE_UNFIT;
    return status == REMOTE_OK;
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
    if (!map_compressed(sending->paths->items[index], &compressed, err))
        return false;
    BlobId *object = &sending->objects[index];
    *object = (BlobId){ digest_of(DIGEST_SHA256, compressed), compressed.size };
    /* Without asking whether it is there: that would cost as much, and heal no damage. */
    return send_object(sending->remote, remote_object_name(&object->digest, arena), compressed,
                       err);
}

/* The blobs go first, and only then the entry that names them. `paths` are their files. */
static bool upload_result(Remote *remote, const Digest *key, const Record *record,
                          const Strings *paths, Error *err)
{
    LOCAL_ARENA(arena);
    Sending sending = { remote, paths, arena_array(arena, BlobId, paths->count) };
    if (!workers_run(paths->count, BLOBS_AT_ONCE, send_blob, &sending, err))
        return false;
    RemoteEntry entry = { *record, { sending.objects, paths->count, 0 } };
    Bytes encoded;
    if (!remote_entry_encode(&entry, key, arena, &encoded))
        return fail(err, ERR_SYSTEM, "its diagnostics are too long for an entry");
    return send_object(remote, remote_entry_name(key, arena), encoded, err);
}

static void send_result(Uploads *uploads, Remote *remote, const Digest *entry_key,
                        const Record *record, const Strings *paths)
{
    Error err;
    if (upload_result(remote, entry_key, record, paths, &err))
        store_count(uploads->store, COUNTER_REMOTE_UPLOADS, 1);
    else
        note_failure(uploads, remote, &err);
}

static void remove_files(const Strings *paths)
{
    vec_each (path, paths)
        unlink(*path);
}

static void send_built(Uploads *uploads, Task *task)
{
    LOCAL_ARENA(arena);
    Reader in = { .rest = task->data };
    Bytes encoded = get_bytes(&in);
    Strings paths = get_strings(&in, arena);
    Record record;
    if (record_decode(encoded, &task->entry_key, arena, &record)
        && !is_paused(uploads, task->remote))
        send_result(uploads, task->remote, &task->entry_key, &record, &paths);
    remove_files(&paths);
}

static void probe(Uploads *uploads, Task *task)
{
    (void)uploads;
    remote_probe(task->remote);
}

void uploads_add_probe(Uploads *uploads, Remote *remote)
{
    queue_task(uploads, NULL, &(Task){ .work = probe, .remote = remote });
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

/* False if the result is already known to be on the remote, or on its way there. */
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
    Uploads *uploads = session->services->remote_service->uploads;
    Strings paths = { 0 };
    Error err;
    if (!hold_outputs(session, action, &paths, &err)) {
        note_transient_loss(uploads, remote, err.message);
        remove_files(&paths);
        return;
    }
    Digest key = remote_entry_key(&action->remote_key, name_space, arena);
    Buffer encoded = { .arena = arena };
    put_bytes(&encoded, record_encode(record, &key, arena));
    put_strings(&encoded, &paths);
    Task task = {
        .work = send_built, .remote = remote, .entry_key = key, .data = buffer_bytes(&encoded)
    };
    queue_task(uploads, NULL, &task);
}

/* Walks the remote's chain of variants as a link would, but after the client has gone. All that is
 * left of its files and variables is the state of what our own result read. That is enough to pass
 * a variant which read the same things. One that read others cannot be judged, and ends the walk,
 * since no entry that may be sound is overwritten.
 *
 * REMOTE_ABSENT means that the result belongs at *entry_key, and REMOTE_OK that there is nothing to
 * upload. */
static RemoteStatus find_remote_miss(const Task *found, const Record *record, Digest *entry_key,
                                     Error *err)
{
    LOCAL_ARENA(arena);
    DiscoveredInputs ours = get_discovered_inputs(&(Reader){ .rest = record->metadata });
    Digest variant = found->result.key;
    for (int step = 0; step < VARIANT_LIMIT; step++) {
        *entry_key = remote_entry_key(&variant, found->data.data, arena);
        Deadline deadline = deadline_in(SILENCE_SECONDS * NS_PER_SECOND,
                                        LONGEST_LOOKUP_SECONDS * NS_PER_SECOND, -1);
        RemoteEntry entry;
        RemoteStatus status =
            remote_entry_fetch(found->remote, entry_key, deadline, ATTEMPTS, arena, &entry, err);
        /* A damaged entry counts as absent, so that it is replaced. */
        if (status != REMOTE_OK)
            return status == REMOTE_UNFIT ? REMOTE_ABSENT : status;
        DiscoveredInputs theirs = get_discovered_inputs(&(Reader){ .rest = entry.record.metadata });
        bool can_be_judged = theirs.reads.size && bytes_equal(theirs.reads, ours.reads);
        if (!can_be_judged || digest_equal(&theirs.state, &ours.state))
            return REMOTE_OK;
        variant = variant_key_after(&variant, &ours.state, arena);
    }
    return REMOTE_OK;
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

static void send_if_lacking(Uploads *uploads, const Task *found)
{
    LOCAL_ARENA(arena);
    Record record;
    if (!store_get(uploads->store, &found->result.local_key, arena, &record))
        return;
    if (!record.outputs.count || !record_fits_remote(&record, found->max_size)
        || !outweighs_round_trip(found->remote, found->result.is_nested, record.cost_us))
        return;
    Digest entry_key;
    Error err;
    RemoteStatus status = find_remote_miss(found, &record, &entry_key, &err);
    if (status == REMOTE_OK)
        return;
    if (status != REMOTE_ABSENT) {
        err.is_transient = true;
        note_failure(uploads, found->remote, &err);
        return;
    }
    Strings paths = { 0 };
    if (export_outputs(uploads, &record, arena, &paths, &err))
        send_result(uploads, found->remote, &entry_key, &record, &paths);
    else
        note_transient_loss(uploads, found->remote, err.message);
    remove_files(&paths);
}

/* The remote may have a whole and lack its parts, so they are asked for in any case. */
static void send_found(Uploads *uploads, Task *whole)
{
    if (is_paused(uploads, whole->remote))
        return;
    LOCAL_ARENA(arena);
    SharedParts parts = shared_parts_load(uploads->store, &whole->result, arena);
    Task task = { .work = send_found,
                  .remote = whole->remote,
                  .max_size = whole->max_size,
                  .data = whole->data };
    vec_each (part, &parts) {
        task.result = *part;
        if (claim(whole->remote, whole->data.data, &part->local_key))
            queue_task(uploads, whole, &task);
    }
    send_if_lacking(uploads, whole);
}

void uploads_add_found(Session *session, const Action *action)
{
    if (!sharing_takes(session, action->kind))
        return;
    shared_parts_add(session, action);
    const Setting *settings = session->settings.of;
    const char *name_space = settings[SETTING_REMOTE_NAMESPACE].text;
    Remote *remote = remote_for_uploads(session);
    if (!remote || !claim(remote, name_space, &action->local_key))
        return;
    Task task = { .work = send_found,
                  .remote = remote,
                  .result = shared_part_of(action),
                  .max_size = settings[SETTING_REMOTE_MAX_SIZE].number,
                  .data = bytes_of(name_space) };
    queue_task(session->services->remote_service->uploads, NULL, &task);
}

void uploads_note_download(Session *session, const Action *action)
{
    shared_parts_add(session, action);
    claim(remote_in_use(session), session->settings.of[SETTING_REMOTE_NAMESPACE].text,
          &action->local_key);
}

size_t uploads_pending(Uploads *uploads)
{
    LOCK(&uploads->mutex);
    return uploads->length;
}

bool uploads_flush(Session *session, const char **losses, Error *err)
{
    Uploads *uploads = session->services->remote_service->uploads;
    LOCK(&uploads->mutex);
    uint64_t end = uploads->next_number;
    while (!TAILQ_EMPTY(&uploads->tasks) && TAILQ_FIRST(&uploads->tasks)->number < end) {
        if (!session_is_wanted(session, err))
            return false;
        struct timespec recheck = timespec_of(wall_ns() + NS_PER_SECOND);
        pthread_cond_timedwait(&uploads->finished, &uploads->mutex, &recheck);
    }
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

static void begin_closing(Uploads *uploads)
{
    LOCK(&uploads->mutex);
    uploads->is_closing = true;
    pthread_cond_broadcast(&uploads->queued);
}

void uploads_destroy(Uploads *uploads)
{
    begin_closing(uploads);
    serve_tasks(uploads);
    for (size_t i = 0; i < uploads->thread_count; i++)
        pthread_join(uploads->threads[i], NULL);
    scratch_remove(&uploads->scratch);
}
