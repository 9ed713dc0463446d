#include "cache/store_blobs.h"

#include "base/files.h"
#include "cache/blob_folder.h"
#include "cache/store_claims.h"
#include "cache/store_internal.h"
#include "cache/store_stats.h"

#include <errno.h>

static bool forget_blob(Store *store, const BlobId *id, Error *err)
{
    if (store) {
        LOCK(&store->mutex);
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

static bool open_unchecked(Store *store, const BlobId *id, int *fd, Error *err)
{
    *fd = -1;
    if (store)
        *fd = blob_folder_open(store->folder, &id->digest);
    if (*fd >= 0)
        return true;
    if (errno == EMFILE || errno == ENFILE || errno == ENOMEM)
        return fail_errno(err, ERR_SYSTEM, "cannot open a blob");
    return forget_blob(store, id, err);
}

bool store_open_blob(Store *store, const BlobId *id, int *fd, Error *err)
{
    BlobId found;
    if (!open_unchecked(store, id, fd, err))
        return false;
    if (digest_of_file(id->digest.algorithm, *fd, -1, &found)
        && digest_equal(&found.digest, &id->digest))
        return true;
    fd_close(fd);
    return forget_blob(store, id, err);
}

bool store_read_blob(Store *store, const BlobId *id, Arena *arena, Bytes *content, Error *err)
{
    AUTO_CLOSE int fd = -1;
    if (!open_unchecked(store, id, &fd, err))
        return false;
    if (!fd_read_all(fd, arena, id->size, content))
        return forget_blob(store, id, err);
    Digest found = digest_of(id->digest.algorithm, *content);
    if (!digest_equal(&found, &id->digest))
        return forget_blob(store, id, err);
    return true;
}

bool store_export_blob(Store *store, const BlobId *id, const char *path, Error *err)
{
    AUTO_CLOSE int fd = -1;
    if (!store_open_blob(store, id, &fd, err))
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
    LOCK(&store->mutex);
    Digest after = *digest;
    AUTO_QUERY query = query_start(
        store->database, "SELECT digest FROM garbage WHERE digest > ? ORDER BY digest LIMIT 1",
        SQL_VALUES(SQL_BYTES(digest_bytes(&after))));
    return query_next(&query) && digest_from_bytes(query_bytes(&query, 0), digest);
}

/* False when a new entry has taken the blob up again. */
static bool strike_off(Store *store, const Digest *digest)
{
    LOCK(&store->mutex);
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
            blob_folder_remove(store->folder, &blob.digest);
    }
}
