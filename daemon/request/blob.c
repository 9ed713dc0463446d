#include "daemon/request/blob.h"

#include "base/files.h"
#include "base/lock.h"
#include "cache/store_upkeep.h"
#include "daemon/request/client_paths.h"

#include <fcntl.h>
#include <unistd.h>

Blob *blob_from_id(Session *session, BlobId id)
{
    Blob *blob = arena_new(session->arena, Blob);
    *blob = (Blob){ .id = id, .mutex = PTHREAD_MUTEX_INITIALIZER };
    return blob;
}

Blob *blob_from_bytes(Session *session, Bytes bytes)
{
    Blob *blob =
        blob_from_id(session, (BlobId){ digest_of(session->algorithm, bytes), bytes.size });
    blob->memory = bytes.data ? bytes : bytes_of("");
    return blob;
}

bool blob_from_scratch(Session *session, const char *path, Blob **blob, Error *err)
{
    AUTO_CLOSE int fd = open(path, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
    BlobId id;
    if (fd < 0 || !digest_of_file(session->algorithm, fd, -1, &id))
        return fail_errno(err, ERR_SYSTEM, "cannot read %s", path);
    *blob = blob_from_id(session, id);
    (*blob)->path = path;
    return true;
}

static bool fetch_from_store(Session *session, const Blob *blob, const char **path, Error *err)
{
    if (store_export_blob(session->services->store, &blob->id, *path, err))
        return true;
    if (err->kind != ERR_STALE || !blob->maker)
        return false;
    return blob->maker->make(session, blob->maker, &blob->id, path, err);
}

static bool fetch(Session *session, const Blob *blob, const char **path, Error *err)
{
    if (blob->client_path)
        return client_file_copy_by_path(session, blob->client_path, &blob->id, path, err);
    if (!scratch_name(&session->scratch, session->arena, path, err))
        return false;
    if (!blob->memory.data)
        return fetch_from_store(session, blob, path, err);
    return file_write(*path, blob->memory) || fail_errno(err, ERR_SYSTEM, "cannot write %s", *path);
}

bool blob_pin(Session *session, Blob *blob, Error *err)
{
    LOCK(&blob->mutex);
    const char *path = blob->path;
    if (!path && !fetch(session, blob, &path, err))
        return false;
    if (!blob->path)
        blob->path = path;
    return true;
}

static bool is_only_in_store(Blob *blob)
{
    LOCK(&blob->mutex);
    return !blob->path && !blob->client_path && !blob->memory.data && !blob->maker;
}

static void note_reading(Session *session, const Blob *blob)
{
    LOCK(&session->lists_mutex);
    vec_push(session->arena, &session->blobs_read, blob->id);
}

void blobs_keep_at_hand(Session *session)
{
    const char *owner = text_format(session->arena, "%s %s", session->report.output,
                                    session_is_speculative(session) ? "speculated" : "linked");
    store_hold(session->services->store, bytes_of(owner), &session->blobs_read);
}

bool blob_open(Session *session, Blob *blob, int *fd, Error *err)
{
    note_reading(session, blob);
    if (is_only_in_store(blob))
        return store_open_blob(session->services->store, &blob->id, fd, err);
    if (!blob->memory.data && !blob_pin(session, blob, err))
        return false;
    *fd = blob->memory.data ? fd_from_bytes(blob->memory) : open(blob->path, O_RDONLY | O_CLOEXEC);
    return *fd >= 0 || fail_errno(err, ERR_SYSTEM, "cannot open a temporary file");
}

bool blob_stage(Session *session, Blob *blob, const char *path, Error *err)
{
    return blob_pin(session, blob, err)
        && (file_link_or_copy(blob->path, path)
            || fail_errno(err, ERR_SYSTEM, "cannot write %s", path));
}

bool blob_read(Session *session, Blob *blob, Arena *arena, Bytes *content, Error *err)
{
    note_reading(session, blob);
    if (blob->memory.data) {
        *content = blob->memory;
        return true;
    }
    if (is_only_in_store(blob))
        return store_read_blob(session->services->store, &blob->id, arena, content, err);
    return blob_pin(session, blob, err)
        && (file_read(blob->path, arena, blob->id.size, content)
            || fail_errno(err, ERR_SYSTEM, "cannot read %s", blob->path));
}

bool blob_map(Session *session, Blob *blob, Bytes *content, Error *err)
{
    return blob_pin(session, blob, err)
        && (file_map(blob->path, content)
            || fail_errno(err, ERR_SYSTEM, "cannot read %s", blob->path));
}

bool blob_deliver(Session *session, Blob *blob, const char *path, uint32_t flags, Error *err)
{
    if (session_is_speculative(session) && !(flags & WRITE_TEMPORARY)) {
        note_reading(session, blob);
        return true;
    }
    AUTO_CLOSE int fd = -1;
    WriteOrder order = { PROTOBUF_BASE(write_order), .path = path, .size = blob->id.size,
                         .flags = flags };
    Message message = { MSG_WRITE, protobuf_pack(session->arena, &order.base), &fd, 1 };
    return blob_open(session, blob, &fd, err) && peer_send(session->peer, message, err);
}
