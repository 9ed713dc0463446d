/* Entries share blobs. The index's triggers count each blob once, and list it as garbage when its
 * last entry goes. A put moves its files in before the index names them, so every entry has all of
 * its blobs. A hit is only noted in memory, and is written before that entry could be evicted. */
#include "cache/store_entries.h"

#include "base/clock.h"
#include "cache/blob_directory.h"
#include "cache/store_blobs.h"
#include "cache/store_claims.h"
#include "cache/store_counters.h"
#include "cache/store_internal.h"

/* What an entry's rows take in the index, beside its record. */
enum { ENTRY_OVERHEAD = 128 };

static Touch *touch_slot(Store *store, int64_t id)
{
    return &store->touches[(uint64_t)id % TOUCH_SLOTS];
}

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
    Touch *slot = touch_slot(store, id);
    if (slot->id != id)
        save_touch(store, slot);
    *slot = (Touch){ id, ++store->last_use };
    if (!store->first_touch_ns)
        store->first_touch_ns = monotonic_ns();
}

bool store_remove_oldest_entry(Store *store)
{
    for (;;) {
        int64_t oldest = database_number(
            store->database, "SELECT id FROM entries ORDER BY used LIMIT 1", SQL_NO_VALUES);
        if (!oldest)
            return false;
        Touch *latest_hit = touch_slot(store, oldest);
        if (latest_hit->id != oldest)
            return database_write(store->database, "DELETE FROM entries WHERE id = ?",
                                  SQL_VALUES(SQL_NUMBER(oldest)));
        save_touch(store, latest_hit);
    }
}

static bool remove_entry(Store *store, const Digest *key)
{
    return database_write(store->database, "DELETE FROM entries WHERE key = ?",
                          SQL_VALUES(SQL_BYTES(digest_bytes(key))));
}

static bool read_entry(Store *store, const Digest *key, Arena *arena, Bytes *encoded)
{
    LOCK_INDEX(store);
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
    LOCK_INDEX(store);
    remove_entry(store, key);
    return false;
}

/* An entry on its way in. */
typedef struct {
    const Digest *key;
    Bytes encoded;
    VEC(BlobId) blobs; /* those that are kept */
    Strings paths;
} Arrival;

static bool add_files(Store *store, const Arrival *arrival)
{
    for (size_t i = 0; i < arrival->blobs.count; i++)
        if (!blob_directory_add(store->directory, &arrival->blobs.items[i].digest,
                                arrival->paths.items[i]))
            return false;
    return true;
}

/* False for an entry that would push out every other, and then itself. */
static bool could_hold(const Store *store, uint64_t entry_size)
{
    return !store->max_size || entry_size <= store->max_size / 4 * 3;
}

static bool add_rows(Store *store, const Arrival *arrival)
{
    LOCK_INDEX(store);
    Database *database = store->database;
    store->last_use++;
    if (!remove_entry(store, arrival->key)
        || !database_write(database, "INSERT INTO entries(key, used, size) VALUES(?, ?, ?)",
                           SQL_VALUES(SQL_BYTES(digest_bytes(arrival->key)),
                                      SQL_NUMBER(store->last_use),
                                      SQL_NUMBER(arrival->encoded.size + ENTRY_OVERHEAD))))
        return false;
    SqlValue id =
        SQL_NUMBER(database_number(database, "SELECT last_insert_rowid()", SQL_NO_VALUES));
    /* A removed entry may have had this row, and left its last hit. */
    if (touch_slot(store, id.number)->id == id.number)
        touch_slot(store, id.number)->id = 0;
    vec_each (blob, &arrival->blobs) {
        SqlValue digest = SQL_BYTES(digest_bytes(&blob->digest));
        if (!database_write(database, "INSERT OR IGNORE INTO uses VALUES(?, ?)",
                            SQL_VALUES(id, digest))
            || !database_write(database,
                               "INSERT INTO blobs VALUES(?1, ?2, ?3, ?2) ON CONFLICT(digest)"
                               " DO UPDATE SET form = ?3, file_size = ?2 WHERE form = ?4",
                               SQL_VALUES(digest, SQL_NUMBER(blob->size), SQL_NUMBER(BLOB_PLAIN),
                                          SQL_NUMBER(BLOB_PACKED))))
            return false;
        if (blob->size >= SMALLEST_PACKED_BLOB)
            store->needs_packing = true;
    }
    return database_write(database, "INSERT INTO records VALUES(?, ?)",
                          SQL_VALUES(id, SQL_BYTES(arrival->encoded)));
}

static void take_back(Store *store, const Arrival *arrival)
{
    store_count(store, COUNTER_STORE_ERRORS, 1);
    LOCK_INDEX(store);
    remove_entry(store, arrival->key);
    vec_each (blob, &arrival->blobs)
        if (!store_lists_blob(store, &blob->digest)
            && !database_write(store->database, "INSERT OR IGNORE INTO garbage VALUES(?)",
                               SQL_VALUES(SQL_BYTES(digest_bytes(&blob->digest)))))
            store->may_have_orphans = true;
}

static bool has_index(Store *store)
{
    LOCK_INDEX(store);
    return store->database != NULL;
}

void store_put(Store *store, const Digest *key, const Record *record, const Strings *paths)
{
    if (!store)
        return;
    LOCAL_ARENA(arena);
    Arrival arrival = { .key = key, .encoded = record_encode(record, key, arena) };
    uint64_t size = arrival.encoded.size;
    for (size_t i = 0; i < record->outputs.count; i++)
        if (paths->items[i]) {
            vec_push(arena, &arrival.blobs, record->outputs.items[i]);
            vec_push(arena, &arrival.paths, paths->items[i]);
            size += record->outputs.items[i].size;
        }
    CLAIM(store, arrival.blobs.items, arrival.blobs.count);
    if (!has_index(store) || !could_hold(store, size))
        return;
    if (!add_files(store, &arrival) || !add_rows(store, &arrival))
        take_back(store, &arrival);
}
