#include "cache/store_blobs.h"

#include "base/files.h"
#include "cache/blob_directory.h"
#include "cache/compression.h"
#include "cache/store_claims.h"
#include "cache/store_counters.h"
#include "cache/store_internal.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

static bool forget_blob(Store *store, const BlobId *id, Error *err)
{
    if (store) {
        LOCK_INDEX(store);
        SqlValue digest = SQL_BYTES(digest_bytes(&id->digest));
        /* A blob that the index does not list either was evicted, which is no damage. */
        if (database_number(store->database, "SELECT 1 FROM uses WHERE digest = ?",
                            SQL_VALUES(digest))) {
            store_count(store, COUNTER_STORE_ERRORS, 1);
            database_write(store->database,
                           "DELETE FROM entries WHERE id IN"
                           " (SELECT entry FROM uses WHERE digest = ?)",
                           SQL_VALUES(digest));
        }
    }
    return fail(err, ERR_STALE, "blob %s is missing or damaged", digest_hex(&id->digest).text);
}

void temp_file_discard(TempFile *file)
{
    if (file->fd >= 0)
        unlink(file->path);
    fd_close(&file->fd);
}

bool store_temp_file(Store *store, Arena *arena, TempFile *file, Error *err)
{
    mkdirat(store->directory, "tmp", 0700);
    /* A daemon that starts removes every temporary file that is not marked. */
    for (;;) {
        char *path = (char *)path_join(arena, store->path, "tmp/blob-XXXXXX");
        *file = (TempFile){ path, mkostemp(path, O_CLOEXEC) };
        if (file->fd < 0)
            return fail_errno(err, ERR_SYSTEM, "cannot write %s", path);
        if (fd_mark_in_use(file->fd, path))
            return true;
        fd_close(&file->fd);
    }
}

static bool open_stored(Store *store, const BlobId *id, int *fd, bool *is_packed, Error *err)
{
    if (!store)
        return forget_blob(store, id, err);
    *fd = blob_directory_open(store->directory, &id->digest, is_packed);
    if (*fd >= 0)
        return true;
    if (errno == EMFILE || errno == ENFILE || errno == ENOMEM)
        return fail_errno(err, ERR_SYSTEM, "cannot open a blob");
    return forget_blob(store, id, err);
}

/* Replaces *fd, which is a frame, by a file of its content. */
static bool open_unpacked(Store *store, const BlobId *id, Arena *arena, TempFile *unpacked, int *fd,
                          Error *err)
{
    if (!store_temp_file(store, arena, unpacked, err))
        return false;
    if (!decompress_file(*fd, id->size, unpacked->fd, err))
        return err->kind == ERR_STALE ? forget_blob(store, id, err) : false;
    fd_close(fd);
    *fd = open(unpacked->path, O_RDONLY | O_CLOEXEC);
    return *fd >= 0 || fail_errno(err, ERR_SYSTEM, "cannot read %s", unpacked->path);
}

/* The content of a packed blob is in `unpacked`, which has a name until the caller's block ends. */
static bool open_checked(Store *store, const BlobId *id, Arena *arena, TempFile *unpacked, int *fd,
                         Error *err)
{
    AUTO_CLOSE int opened = -1;
    bool is_packed = false;
    if (!open_stored(store, id, &opened, &is_packed, err))
        return false;
    if (is_packed && !open_unpacked(store, id, arena, unpacked, &opened, err))
        return false;
    BlobId found;
    if (!digest_of_file(id->digest.algorithm, opened, -1, &found)
        || !digest_equal(&found.digest, &id->digest))
        return forget_blob(store, id, err);
    *fd = fd_take(&opened);
    return true;
}

bool store_open_blob(Store *store, const BlobId *id, int *fd, Error *err)
{
    LOCAL_ARENA(arena);
    TEMP_FILE(unpacked);
    return open_checked(store, id, arena, &unpacked, fd, err);
}

bool store_read_blob(Store *store, const BlobId *id, Arena *arena, Bytes *content, Error *err)
{
    AUTO_CLOSE int fd = -1;
    bool is_packed = false;
    if (!open_stored(store, id, &fd, &is_packed, err))
        return false;
    if (!fd_read_all(fd, arena, id->size, content))
        return forget_blob(store, id, err);
    if (is_packed && !decompress_bytes(*content, id->size, arena, content))
        return forget_blob(store, id, err);
    Digest found = digest_of(id->digest.algorithm, *content);
    if (!digest_equal(&found, &id->digest))
        return forget_blob(store, id, err);
    return true;
}

bool store_export_blob(Store *store, const BlobId *id, const char *path, Error *err)
{
    LOCAL_ARENA(arena);
    TEMP_FILE(unpacked);
    AUTO_CLOSE int fd = -1;
    if (!open_checked(store, id, arena, &unpacked, &fd, err))
        return false;
    if (!fd_link_or_copy(fd, path))
        return fail_errno(err, ERR_SYSTEM, "cannot write %s", path);
    return true;
}

bool store_lists_blob(Store *store, const Digest *digest)
{
    return database_number(store->database, "SELECT 1 FROM blobs WHERE digest = ?",
                           SQL_VALUES(SQL_BYTES(digest_bytes(digest))));
}

static bool next_garbage(Store *store, Digest *digest)
{
    LOCK_INDEX(store);
    Digest after = *digest;
    AUTO_QUERY query = query_start(
        store->database, "SELECT digest FROM garbage WHERE digest > ? ORDER BY digest LIMIT 1",
        SQL_VALUES(SQL_BYTES(digest_bytes(&after))));
    return query_next(&query) && digest_from_bytes(query_bytes(&query, 0), digest);
}

/* False when a new entry has taken the blob up again. */
static bool strike_off(Store *store, const Digest *digest)
{
    LOCK_INDEX(store);
    database_write(store->database, "DELETE FROM garbage WHERE digest = ?",
                   SQL_VALUES(SQL_BYTES(digest_bytes(digest))));
    return store->database && !store_lists_blob(store, digest);
}

void store_collect_garbage(Store *store)
{
    BlobId blob = { 0 };
    while (next_garbage(store, &blob.digest)) {
        CLAIM(store, &blob, 1);
        if (strike_off(store, &blob.digest))
            blob_directory_remove(store->directory, &blob.digest);
    }
}
