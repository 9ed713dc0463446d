/* The store must stay within its size limit, though entries share blobs. The index counts each
 * entry's record, and each blob once; its triggers keep that total, and list a blob as garbage when
 * its last entry goes. When a put takes the total over the limit, the least recently used entries
 * go until it is a twentieth below. A hit is only noted in memory, and those notes are written
 * before any entry is chosen. So after each put the total is within the limit, and every entry
 * that is left has all of its blobs. */
#include "cache/store_entries.h"

#include "base/clock.h"
#include "base/files.h"
#include "cache/blob_folder.h"
#include "cache/store_internal.h"
#include "cache/store_stats.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

/* What an entry's rows take in the index, beside its record. */
enum { ENTRY_OVERHEAD = 128 };

static void save_touch(Store *store, Touch *touch)
{
    if (touch->id)
        database_write(store->database, "UPDATE entries SET used = ?2 WHERE id = ?1",
                       SQL_VALUES(SQL_NUMBER(touch->id), SQL_NUMBER(touch->use)));
    touch->id = 0;
}

void store_save_touches(Store *store)
{
    for (size_t i = 0; store->first_touch_ns && i < TOUCH_SLOTS; i++)
        save_touch(store, &store->touches[i]);
    store->first_touch_ns = 0;
}

void store_forget_touches(Store *store)
{
    if (store->first_touch_ns)
        memset(store->touches, 0, sizeof store->touches);
    store->first_touch_ns = 0;
}

/* The links of an edit loop hit the same entries again and again, and each keeps its one slot. */
static void touch(Store *store, int64_t id)
{
    Touch *slot = &store->touches[(uint64_t)id % TOUCH_SLOTS];
    if (slot->id != id)
        save_touch(store, slot);
    *slot = (Touch){ id, ++store->last_use };
    if (!store->first_touch_ns)
        store->first_touch_ns = monotonic_ns();
}

void store_collect_garbage(Store *store)
{
    AUTO_QUERY query = query_start(store->database, "SELECT digest FROM garbage", SQL_NO_VALUES);
    bool found = false;
    while (query_next(&query)) {
        found = true;
        Digest digest;
        if (digest_from_bytes(query_bytes(&query, 0), &digest))
            blob_folder_remove(store->folder, &digest);
    }
    query_end(&query);
    if (found)
        database_write(store->database, "DELETE FROM garbage", SQL_NO_VALUES);
}

static uint64_t total_bytes(Store *store)
{
    return (uint64_t)database_number(store->database, "SELECT bytes FROM totals", SQL_NO_VALUES);
}

/* Going a little below the limit spares the next few entries an eviction. */
static uint64_t size_after_eviction(const Store *store)
{
    return store->max_size - store->max_size / 20;
}

static bool remove_oldest_entry(Store *store)
{
    int64_t oldest = database_number(store->database,
                                     "SELECT id FROM entries ORDER BY used LIMIT 1", SQL_NO_VALUES);
    if (!oldest)
        return false;
    return database_write(store->database, "DELETE FROM entries WHERE id = ?",
                          SQL_VALUES(SQL_NUMBER(oldest)));
}

void store_evict(Store *store)
{
    if (store->max_size && total_bytes(store) > store->max_size) {
        store_save_touches(store);
        while (total_bytes(store) > size_after_eviction(store)) {
            if (!remove_oldest_entry(store))
                break;
            store_count(store, COUNTER_EVICTIONS, 1);
        }
        database_shrink(store->database);
    }
    store_collect_garbage(store);
}

static bool remove_entry(Store *store, const Digest *key)
{
    return database_write(store->database, "DELETE FROM entries WHERE key = ?",
                          SQL_VALUES(SQL_BYTES(digest_bytes(key))));
}

static bool read_entry(Store *store, const Digest *key, Arena *arena, Bytes *encoded)
{
    LOCK(&store->mutex);
    AUTO_QUERY query = query_start(store->database,
                                   "SELECT id, data FROM entries JOIN records USING(id)"
                                   " WHERE key = ?",
                                   SQL_VALUES(SQL_BYTES(digest_bytes(key))));
    if (!query_next(&query))
        return false;
    int64_t id = query_number(&query, 0);
    Bytes data = query_bytes(&query, 1);
    *encoded = (Bytes){ arena_copy(arena, data.data, data.size), data.size };
    query_end(&query);
    touch(store, id);
    return true;
}

bool store_get(Store *store, const Digest *key, Arena *arena, Record *record)
{
    Bytes encoded;
    if (!store || !read_entry(store, key, arena, &encoded))
        return false;
    if (record_decode(encoded, key, arena, record))
        return true;
    store_count(store, COUNTER_STORE_ERRORS, 1);
    LOCK(&store->mutex);
    remove_entry(store, key);
    return false;
}

static bool add_entry(Store *store, const Digest *key, const Record *record, Bytes encoded,
                      const Strings *paths)
{
    Database *database = store->database;
    SqlValue key_value = SQL_BYTES(digest_bytes(key));
    if (!remove_entry(store, key)
        || !database_write(database, "INSERT INTO entries(key, used, size) VALUES(?, ?, ?)",
                           SQL_VALUES(key_value, SQL_NUMBER(++store->last_use),
                                      SQL_NUMBER(encoded.size + ENTRY_OVERHEAD))))
        return false;
    SqlValue id =
        SQL_NUMBER(database_number(database, "SELECT last_insert_rowid()", SQL_NO_VALUES));
    /* A removed entry may have had this row, and left the time of its last hit. */
    touch(store, id.number);
    for (size_t i = 0; i < record->outputs.count; i++) {
        if (!paths->items[i])
            continue;
        const BlobId *blob = &record->outputs.items[i];
        SqlValue digest = SQL_BYTES(digest_bytes(&blob->digest));
        if (!database_write(database, "INSERT OR IGNORE INTO uses VALUES(?, ?)",
                            SQL_VALUES(id, digest))
            || !database_write(database, "INSERT OR IGNORE INTO blobs VALUES(?, ?)",
                               SQL_VALUES(digest, SQL_NUMBER(blob->size)))
            || !blob_folder_add(store->folder, &blob->digest, paths->items[i]))
            return false;
    }
    return database_write(database, "INSERT INTO records VALUES(?, ?)",
                          SQL_VALUES(id, SQL_BYTES(encoded)));
}

void store_put(Store *store, const Digest *key, const Record *record, const Strings *paths)
{
    if (!store)
        return;
    LOCAL_ARENA(arena);
    Bytes encoded = record_encode(record, key, arena);
    uint64_t size = encoded.size + ENTRY_OVERHEAD;
    for (size_t i = 0; i < record->outputs.count; i++)
        size += paths->items[i] ? record->outputs.items[i].size : 0;
    LOCK(&store->mutex);
    /* It would push out every other entry, and then itself. */
    bool is_too_large = store->max_size && size > size_after_eviction(store);
    if (!store->database || is_too_large)
        return;
    if (!add_entry(store, key, record, encoded, paths)) {
        store_count(store, COUNTER_STORE_ERRORS, 1);
        remove_entry(store, key);
    }
    store_evict(store);
}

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
            store_collect_garbage(store);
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
