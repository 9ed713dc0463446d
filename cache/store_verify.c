/* Checking a whole store. The lock is held for one item at a time, so links go on meanwhile. */
#include "cache/store_verify.h"

#include "base/files.h"
#include "cache/blob_directory.h"
#include "cache/record.h"
#include "cache/store_blobs.h"
#include "cache/store_claims.h"
#include "cache/store_counters.h"
#include "cache/store_internal.h"
#include "cache/store_lifecycle.h"

#include <unistd.h>

static bool index_is_sound(Store *store)
{
    LOCK_INDEX(store);
    AUTO_QUERY query = query_start(store->database, "PRAGMA quick_check(1)", SQL_NO_VALUES);
    if (!store->database)
        return true;
    return query_next(&query) && bytes_equal(query_bytes(&query, 0), bytes_of("ok"));
}

static bool check_next_entry(Store *store, int64_t *id, StoreFindings *found)
{
    LOCAL_ARENA(arena);
    LOCK_INDEX(store);
    AUTO_QUERY query = query_start(store->database,
                                   "SELECT id, key, data FROM entries LEFT JOIN records USING(id) "
                                   "WHERE id > ? ORDER BY id LIMIT 1",
                                   SQL_VALUES(SQL_NUMBER(*id)));
    if (!query_next(&query))
        return false;
    *id = query_number(&query, 0);
    Digest key;
    Record record;
    bool is_sound = digest_from_bytes(query_bytes(&query, 1), &key)
                 && record_decode(query_bytes(&query, 2), &key, arena, &record);
    query_end(&query);
    found->entries++;
    if (!is_sound) {
        found->damaged++;
        store_count(store, COUNTER_STORE_ERRORS, 1);
        database_write(store->database, "DELETE FROM entries WHERE id = ?",
                       SQL_VALUES(SQL_NUMBER(*id)));
    }
    return true;
}

static bool next_blob(Store *store, BlobId *blob)
{
    LOCK_INDEX(store);
    Digest after = blob->digest;
    AUTO_QUERY query = query_start(
        store->database, "SELECT digest, size FROM blobs WHERE digest > ? ORDER BY digest LIMIT 1",
        SQL_VALUES(SQL_BYTES(digest_bytes(&after))));
    if (!query_next(&query))
        return false;
    blob->size = (uint64_t)query_number(&query, 1);
    return digest_from_bytes(query_bytes(&query, 0), &blob->digest);
}

static bool is_orphan(Store *store, const Digest *digest)
{
    LOCK_INDEX(store);
    return store->database && !store_lists_blob(store, digest);
}

static bool remove_if_orphan(Store *store, const char *path)
{
    LOCAL_ARENA(arena);
    BlobId blob = { 0 };
    const char *name = path_base(path);
    if (text_ends_with(name, PACKED_SUFFIX))
        name = path_without_extension(arena, name);
    if (!digest_from_hex(name, &blob.digest))
        return unlink(path) == 0;
    CLAIM(store, &blob, 1);
    return is_orphan(store, &blob.digest) && unlink(path) == 0;
}

static uint64_t remove_orphans(Store *store)
{
    LOCAL_ARENA(arena);
    uint64_t removed = 0;
    const char *root = path_join(arena, store->path, "blobs");
    Strings directories = directory_list(arena, root);
    vec_each (name, &directories) {
        LOCAL_ARENA(inner);
        const char *directory = path_join(inner, root, *name);
        Strings files = directory_list(inner, directory);
        vec_each (file, &files)
            if (remove_if_orphan(store, path_join(inner, directory, *file)))
                removed++;
    }
    return removed;
}

void store_recover(Store *store)
{
    if (store && atomic_exchange(&store->may_have_orphans, false))
        remove_orphans(store);
}

void store_verify(Store *store, StoreFindings *found)
{
    *found = (StoreFindings){ 0 };
    if (!store)
        return;
    if (!index_is_sound(store)) {
        found->damaged++;
        store_discard_index(store);
    }
    for (int64_t id = 0; check_next_entry(store, &id, found);)
        continue;
    for (BlobId blob = { 0 }; next_blob(store, &blob); found->blobs++) {
        AUTO_CLOSE int fd = -1;
        Error err;
        bool is_sound = store_open_blob(store, &blob, &fd, &err);
        if (!is_sound && err.kind == ERR_STALE)
            found->damaged++;
    }
    store_tidy(store);
    found->orphans = remove_orphans(store);
}
