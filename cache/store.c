/* In this order: the counters, claims, entries, notes and blobs. */
#include "cache/store.h"

#include "base/clock.h"
#include "base/files.h"
#include "cache/blob_directory.h"
#include "cache/compression.h"
#include "cache/store_internal.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

/* Counters live in memory and are saved with each flush. */

enum { PENDING_COUNTS_LIMIT = 256 << 20 };

void store_count(Store *store, Counter counter, uint64_t amount)
{
    if (!store || counter == COUNTER_NONE)
        return;
    store->counters[counter] += amount;
    if (counter_is_passthrough_reason(counter))
        store->counters[COUNTER_PASSTHROUGH] += amount;
    if (amount)
        store->has_counted[counter] = true;
}

bool store_has_counted(const Store *store, Counter counter)
{
    return store && store->has_counted[counter];
}

void store_take_pending_counts(Store *store)
{
    static const char taken[] = PENDING_COUNTS_FILE ".taken";
    if (!store->database
        || renameat(store->directory, PENDING_COUNTS_FILE, store->directory, taken) != 0)
        return;
    LOCAL_ARENA(arena);
    AUTO_CLOSE int fd = openat(store->directory, taken, O_RDONLY | O_CLOEXEC);
    Bytes content;
    if (fd >= 0 && fd_read_all(fd, arena, PENDING_COUNTS_LIMIT, &content)) {
        Strings names = text_split(arena, content.data, "\n");
        vec_each (name, &names)
            store_count(store, counter_find(*name), 1);
    }
    unlinkat(store->directory, taken, 0);
}

void store_load_counters(Store *store)
{
    for (Counter counter = COUNTER_NONE + 1; counter < COUNTER_COUNT; counter++) {
        uint64_t value =
            (uint64_t)database_number(store->database, "SELECT value FROM counters WHERE name = ?",
                                      SQL_VALUES(SQL_BYTES(bytes_of(counter_rows[counter].name))));
        store->counters[counter] += value - store->saved_counters[counter];
        store->saved_counters[counter] = value;
    }
    store_take_pending_counts(store);
}

bool store_has_unsaved_counts(const Store *store)
{
    for (Counter counter = COUNTER_NONE + 1; counter < COUNTER_COUNT; counter++)
        if (store->counters[counter] != store->saved_counters[counter])
            return true;
    return false;
}

bool store_commit_with_counters(Store *store)
{
    uint64_t written[COUNTER_COUNT];
    memcpy(written, store->saved_counters, sizeof written);
    for (Counter counter = COUNTER_NONE + 1; counter < COUNTER_COUNT; counter++) {
        uint64_t value = store->counters[counter];
        if (value == written[counter])
            continue;
        SqlValue name = SQL_BYTES(bytes_of(counter_rows[counter].name));
        if (database_write(store->database, "INSERT OR REPLACE INTO counters VALUES(?, ?)",
                           SQL_VALUES(name, SQL_NUMBER(value))))
            written[counter] = value;
    }
    if (!database_commit(store->database))
        return false;
    memcpy(store->saved_counters, written, sizeof written);
    return true;
}

static bool overlap(const Claim *a, const Claim *b)
{
    for (size_t i = 0; i < a->count; i++)
        for (size_t j = 0; j < b->count; j++)
            if (digest_equal(&a->blobs[i].digest, &b->blobs[j].digest))
                return true;
    return false;
}

static bool is_contested(const Claim *claim)
{
    list_each (other, &claim->store->claims)
        if (overlap(claim, other))
            return true;
    return false;
}

void claim_begin(Claim *claim)
{
    Store *store = claim->store;
    LOCK(&store->mutex);
    while (store->is_ending_turn || is_contested(claim))
        pthread_cond_wait(&store->changed, &store->mutex);
    store_take_turn(store);
    TAILQ_INSERT_TAIL(&store->claims, claim, place);
}

void claim_end(Claim *claim)
{
    Store *store = claim->store;
    LOCK(&store->mutex);
    TAILQ_REMOVE(&store->claims, claim, place);
    pthread_cond_broadcast(&store->changed);
}

void claims_await_all(Store *store)
{
    while (!TAILQ_EMPTY(&store->claims))
        pthread_cond_wait(&store->changed, &store->mutex);
}

/* Entries share blobs. The index's triggers count each blob once, and list it as garbage when its
 * last entry goes. A put moves its files in before the index names them, so every entry has all of
 * its blobs. A hit is only noted in memory, and is written before that entry could be evicted. */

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

static Bytes copy_column(Arena *arena, const Query *query, int column)
{
    Bytes found = query_bytes(query, column);
    return (Bytes){ arena_copy(arena, found.data, found.size), found.size };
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
    *encoded = copy_column(arena, &query, 1);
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

static const size_t note_limits[NOTE_TOPIC_COUNT] = { [NOTE_FILE_DIGEST] = 100000,
                                                      [NOTE_REPORT] = 500,
                                                      [NOTE_REQUEST] = 500,
                                                      [NOTE_COST] = 20000,
                                                      [NOTE_COMMAND] = 20000 };

bool store_get_note(Store *store, NoteTopic topic, Bytes name, Arena *arena, Bytes *value)
{
    if (!store)
        return false;
    LOCK_INDEX(store);
    AUTO_QUERY query =
        query_start(store->database, "SELECT value FROM notes WHERE topic = ? AND name = ?",
                    SQL_VALUES(SQL_NUMBER(topic), SQL_BYTES(name)));
    if (!query_next(&query))
        return false;
    *value = copy_column(arena, &query, 0);
    return true;
}

void store_put_note(Store *store, NoteTopic topic, Bytes name, Bytes value)
{
    if (!store)
        return;
    LOCK_INDEX(store);
    database_write(store->database,
                   "INSERT OR REPLACE INTO notes(topic, name, value) VALUES(?, ?, ?)",
                   SQL_VALUES(SQL_NUMBER(topic), SQL_BYTES(name), SQL_BYTES(value)));
    store->notes_since_pruning[topic]++;
}

typedef struct {
    int64_t id;
    Bytes name, value;
} Note;

static bool next_note(Store *store, NoteTopic topic, Arena *arena, Note *note)
{
    LOCK_INDEX(store);
    AUTO_QUERY query = query_start(
        store->database,
        "SELECT id, name, value FROM notes WHERE topic = ? AND id > ? ORDER BY id LIMIT 1",
        SQL_VALUES(SQL_NUMBER(topic), SQL_NUMBER(note->id)));
    if (!query_next(&query))
        return false;
    note->id = query_number(&query, 0);
    note->name = copy_column(arena, &query, 1);
    note->value = copy_column(arena, &query, 2);
    return true;
}

void store_each_note(Store *store, NoteTopic topic,
                     void (*visit)(void *context, Bytes name, Bytes value), void *context)
{
    if (!store)
        return;
    for (Note note = { 0 };;) {
        LOCAL_ARENA(arena);
        if (!next_note(store, topic, arena, &note))
            return;
        visit(context, note.name, note.value);
    }
}

void store_prune_notes(Store *store)
{
    for (NoteTopic topic = 0; topic < NOTE_TOPIC_COUNT; topic++) {
        /* Once after the first note of a daemon's life, then whenever a tenth is new. */
        size_t *added = &store->notes_since_pruning[topic];
        if (!*added || (store->notes_pruned[topic] && *added < note_limits[topic] / 10))
            continue;
        database_write(store->database,
                       "DELETE FROM notes WHERE topic = ?1 AND id <= (SELECT id FROM notes"
                       " WHERE topic = ?1 ORDER BY id DESC LIMIT 1 OFFSET ?2)",
                       SQL_VALUES(SQL_NUMBER(topic), SQL_NUMBER(note_limits[topic])));
        store->notes_pruned[topic] = true;
        *added = 0;
    }
}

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

uint64_t store_log_limit(const Store *store)
{
    uint64_t quota = store->max_size / 32;
    return store->max_size && quota < LONGEST_LOG ? quota : LONGEST_LOG;
}
