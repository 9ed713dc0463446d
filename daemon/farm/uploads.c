/* A link does not wait for its uploads. Each result is hard-linked into a folder of our own, which
 * outlives the request and eviction, and is sent from the queue. */
#include "daemon/farm/uploads.h"

#include "base/lock.h"
#include "cache/remote/entry.h"
#include "daemon/farm/upload.h"
#include "daemon/farm/upload_queue.h"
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

struct Uploads {
    Arena *arena;
    Store *store;
    Scratch scratch; /* hard links, which outlive the request and eviction */
    UploadQueue *queue;

    pthread_mutex_t mutex;
    uint64_t lost_since_flush;
    char last_loss[512];
};

Uploads *uploads_create(Store *store, const char *store_folder)
{
    Arena *arena = arena_create();
    Uploads *uploads = arena_new(arena, Uploads);
    *uploads = (Uploads){ .arena = arena,
                          .store = store,
                          .queue = upload_queue_create(),
                          .mutex = PTHREAD_MUTEX_INITIALIZER };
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

static bool is_paused(Uploads *uploads, Remote *remote)
{
    LOCAL_ARENA(arena);
    const char *cause = remote_pause_cause(remote, UPLOADS, arena);
    if (cause)
        note_loss(uploads, remote, cause);
    return cause;
}

static void note_failure(Uploads *uploads, Remote *remote, RemoteStatus status, const Error *err)
{
    note_loss(uploads, remote, err->message);
    store_count(uploads->store, COUNTER_REMOTE_ERRORS, 1);
    /* One result that does not fit says nothing of the server. A pause is logged only once. */
    bool is_news = true;
    if (status != REMOTE_UNFIT)
        is_news = remote_pause(remote, UPLOADS, err->message, NULL);
    if (is_news)
        log_line("cannot upload to %s: %s", remote_endpoint(remote)->shown, err->message);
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
        remove_files(&paths);
        return;
    }
    Digest key =
        remote_entry_key(&action->remote_key, settings[SETTING_REMOTE_NAMESPACE].text, arena);
    Buffer encoded = { .arena = arena };
    put_bytes(&encoded, record_encode(record, &key, arena));
    put_strings(&encoded, &paths);
    queue_built(session->services->farm->uploads, remote, &key, buffer_bytes(&encoded));
}

size_t uploads_pending(Uploads *uploads)
{
    return upload_queue_length(uploads->queue);
}

bool uploads_flush(Session *session, Error *err)
{
    Uploads *uploads = session->services->farm->uploads;
    if (!upload_queue_wait(uploads->queue, session, err))
        return false;
    LOCK(&uploads->mutex);
    if (uploads->lost_since_flush)
        session_print(session, STDERR_FILENO,
                      "syclink: warning: %llu results were not uploaded to %s\n",
                      (unsigned long long)uploads->lost_since_flush, uploads->last_loss);
    uploads->lost_since_flush = 0;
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
