#include "daemon/remote/upload.h"

#include "base/clock.h"
#include "base/file_stamp.h"
#include "base/files.h"
#include "cache/compression.h"
#include "cache/remote/entry.h"
#include "daemon/action/variants.h"
#include "daemon/schedule/workers.h"

#include <fcntl.h>
#include <unistd.h>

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

RemoteStatus find_remote_miss(Remote *remote, const char *name_space, const Digest *key,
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
