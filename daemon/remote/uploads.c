/* A link does not wait for its uploads. Each result is hard-linked into a directory of our own,
 * which outlives the request and eviction, and is sent from the queue.
 *
 * A hit only queues its keys. The task asks the remote, and takes the result from the store if the
 * remote lacks it. So that this happens once and not on every hit, each remote remembers which
 * results have been seen to. It forgets them all when one is lost to trouble that may pass, and
 * when a flush reports any loss: a job that is run again must not pass with the results unsent. */
#include "daemon/remote/uploads.h"

#include "base/lock.h"
#include "cache/remote/entry.h"
#include "daemon/remote/sharing.h"
#include "daemon/remote/upload.h"
#include "daemon/remote/upload_queue.h"
#include "daemon/request/log.h"

#include <stdio.h>
#include <unistd.h>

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
