#include "daemon/remote/upload.h"

#include "base/clock.h"
#include "base/file_stamp.h"
#include "base/files.h"
#include "cache/compression.h"
#include "cache/remote/entry.h"
#include "daemon/schedule/workers.h"

#include <fcntl.h>
#include <unistd.h>

enum { ATTEMPTS = 5, BLOBS_AT_ONCE = 4, SILENCE_SECONDS = 10, LONGEST_SECONDS = 3600 };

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

RemoteStatus upload_result(Remote *remote, const Digest *key, const Record *record,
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
