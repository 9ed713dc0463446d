#include "cache/store_upkeep.h"

#include "base/clock.h"
#include "base/file_stamp.h"
#include "base/files.h"
#include "cache/blob_directory.h"
#include "cache/compression.h"
#include "cache/store_internal.h"
#include "cache/store_turns.h"

#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

/* Device code shrinks to about a fifth with zstd, but a hit should not have to unpack it. So a blob
 * arrives plain, and stays so while the latest link of some output holds it. Once an edit has
 * replaced it, it is packed. A link that goes back to it unpacks it on the way, and holds it again.
 * A reader finds either form, so the index's note of the form only serves to add up the sizes. */

/* A daemon that stops has to finish the blob that it is packing. */
enum { LARGEST_PACKED_BLOB = 512 << 20 };

static int by_digest(const void *left, const void *right)
{
    return memcmp(&((const BlobId *)left)->digest, &((const BlobId *)right)->digest,
                  sizeof(Digest));
}

static Hold hold_create(Bytes owner, const BlobIds *blobs)
{
    Hold hold = { .owner = digest_of(DIGEST_XXH3, owner),
                  .blobs = must_calloc(blobs->count + 1, sizeof(BlobId)) };
    vec_each (blob, blobs)
        if (blob->size >= SMALLEST_PACKED_BLOB)
            hold.blobs[hold.count++] = *blob;
    qsort(hold.blobs, hold.count, sizeof(BlobId), by_digest);
    return hold;
}

static bool holds_equal(const Hold *a, const Hold *b)
{
    if (!digest_equal(&a->owner, &b->owner) || a->count != b->count)
        return false;
    for (size_t i = 0; i < a->count; i++)
        if (!digest_equal(&a->blobs[i].digest, &b->blobs[i].digest))
            return false;
    return true;
}

void store_hold(Store *store, Bytes owner, const BlobIds *blobs)
{
    if (!store)
        return;
    Hold hold = hold_create(owner, blobs);
    LOCK(&store->mutex);
    size_t place = 0;
    while (place < HOLD_LIMIT - 1 && !digest_equal(&store->holds[place].owner, &hold.owner))
        place++;
    if (!holds_equal(&store->holds[place], &hold))
        store->needs_packing = true;
    free(store->holds[place].blobs);
    memmove(store->holds + 1, store->holds, place * sizeof hold);
    store->holds[0] = hold;
}

static bool is_held(Store *store, const BlobId *blob)
{
    LOCK(&store->mutex);
    for (const Hold *hold = store->holds; hold < store->holds + HOLD_LIMIT; hold++)
        if (hold->count && bsearch(blob, hold->blobs, hold->count, sizeof *blob, by_digest))
            return true;
    return false;
}

static bool has_form(Store *store, const BlobId *blob, BlobForm form)
{
    LOCK_INDEX(store);
    return database_number(store->database, "SELECT 1 FROM blobs WHERE digest = ? AND form = ?",
                           SQL_VALUES(SQL_BYTES(digest_bytes(&blob->digest)), SQL_NUMBER(form)));
}

static void note_form(Store *store, const BlobId *blob, BlobForm form, uint64_t file_size)
{
    LOCK_INDEX(store);
    database_write(store->database, "UPDATE blobs SET form = ?2, file_size = ?3 WHERE digest = ?1",
                   SQL_VALUES(SQL_BYTES(digest_bytes(&blob->digest)), SQL_NUMBER(form),
                              SQL_NUMBER(file_size)));
}

/* True if the frame saves an eighth. */
static bool try_packing(Store *store, const BlobId *blob, int plain, Arena *arena, TempFile *frame)
{
    Error ignored;
    return blob->size <= LARGEST_PACKED_BLOB && store_temp_file(store, arena, frame, &ignored)
        && compress_file(plain, blob->size, frame->fd, &ignored)
        && file_stamp_of(frame->fd).size <= blob->size - blob->size / 8;
}

static void pack(Store *store, const BlobId *blob)
{
    LOCAL_ARENA(arena);
    TEMP_FILE(frame);
    bool was_packed = false; /* by a daemon that was killed before it could note that */
    AUTO_CLOSE int stored = blob_directory_open(store->directory, &blob->digest, &was_packed);
    bool pays = stored >= 0 && !was_packed && try_packing(store, blob, stored, arena, &frame);
    if (is_held(store, blob))
        return;
    CLAIM(store, blob, 1);
    if (!has_form(store, blob, BLOB_PLAIN))
        return;
    if (was_packed)
        note_form(store, blob, BLOB_PACKED, file_stamp_of(stored).size);
    else if (pays && blob_directory_add_packed(store->directory, &blob->digest, frame.path))
        note_form(store, blob, BLOB_PACKED, file_stamp_of(frame.fd).size);
    else
        note_form(store, blob, BLOB_NOT_WORTH_PACKING, blob->size);
}

static void unpack(Store *store, const BlobId *blob)
{
    LOCAL_ARENA(arena);
    TEMP_FILE(plain);
    bool is_packed = false;
    AUTO_CLOSE int stored = blob_directory_open(store->directory, &blob->digest, &is_packed);
    Error ignored;
    if (stored < 0 || !is_packed || !store_temp_file(store, arena, &plain, &ignored)
        || !decompress_file(stored, blob->size, plain.fd, &ignored))
        return;
    CLAIM(store, blob, 1);
    if (has_form(store, blob, BLOB_PACKED)
        && blob_directory_add(store->directory, &blob->digest, plain.path))
        note_form(store, blob, BLOB_PLAIN, blob->size);
}

static BlobIds held_blobs(Store *store, Arena *arena)
{
    LOCK(&store->mutex);
    BlobIds held = { 0 };
    for (const Hold *hold = store->holds; hold < store->holds + HOLD_LIMIT; hold++)
        for (size_t i = 0; i < hold->count; i++)
            vec_push(arena, &held, hold->blobs[i]);
    return held;
}

/* Steps to the next blob in the order of digests, and releases the mutex in between. `sql` selects
 * a digest and a size, and ends in AFTER_DIGEST. */
#define AFTER_DIGEST "digest > ? ORDER BY digest LIMIT 1"
static bool next_blob(Store *store, const char *sql, BlobId *blob)
{
    LOCK_INDEX(store);
    Digest after = blob->digest;
    AUTO_QUERY query =
        query_start(store->database, sql, SQL_VALUES(SQL_BYTES(digest_bytes(&after))));
    if (!query_next(&query))
        return false;
    blob->size = (uint64_t)query_number(&query, 1);
    return digest_from_bytes(query_bytes(&query, 0), &blob->digest);
}

bool store_needs_packing(const Store *store)
{
    return store && store->needs_packing;
}

/* Unpacks the blobs that are held, and packs the others. It stops after about a second, and the
 * next call goes on. */
static void store_pack(Store *store)
{
    if (!atomic_exchange(&store->needs_packing, false))
        return;
    LOCAL_ARENA(arena);
    int64_t deadline_ns = monotonic_ns() + NS_PER_SECOND;
    BlobIds held = held_blobs(store, arena);
    vec_each (blob, &held)
        if (has_form(store, blob, BLOB_PACKED))
            unpack(store, blob);
    const char *plain = "SELECT digest, size FROM blobs INDEXED BY blobs_to_pack"
                        " WHERE " IS_TO_BE_PACKED " AND " AFTER_DIGEST;
    for (BlobId blob = { 0 }; next_blob(store, plain, &blob);) {
        if (monotonic_ns() > deadline_ns) {
            store->needs_packing = true;
            return;
        }
        if (!is_held(store, &blob))
            pack(store, &blob);
    }
}

/* False when a new entry has taken the blob up again. */
static bool strike_off(Store *store, const Digest *digest)
{
    LOCK_INDEX(store);
    database_write(store->database, "DELETE FROM garbage WHERE digest = ?",
                   SQL_VALUES(SQL_BYTES(digest_bytes(digest))));
    return store->database && !store_lists_blob(store, digest);
}

/* Deletes the files of the blobs that have lost their last entry. It takes the mutex. */
static void store_collect_garbage(Store *store)
{
    BlobId blob = { 0 };
    while (next_blob(store, "SELECT digest, 0 FROM garbage WHERE " AFTER_DIGEST, &blob)) {
        CLAIM(store, &blob, 1);
        if (strike_off(store, &blob.digest))
            blob_directory_remove(store->directory, &blob.digest);
    }
}

/* What they take in the index. */
static uint64_t store_notes_size(Store *store)
{
    return (uint64_t)database_number(store->database, "SELECT sum(bytes) FROM note_totals",
                                     SQL_NO_VALUES);
}

/* Drops the oldest note of the topic that takes the most room. False if there is none. */
static bool store_remove_old_note(Store *store)
{
    int64_t oldest = database_number(store->database,
                                     "SELECT min(id) FROM notes WHERE topic ="
                                     " (SELECT topic FROM note_totals ORDER BY bytes DESC LIMIT 1)",
                                     SQL_NO_VALUES);
    if (!oldest)
        return false;
    return database_write(store->database, "DELETE FROM notes WHERE id = ?",
                          SQL_VALUES(SQL_NUMBER(oldest)));
}

/* The limit covers the blobs, their directories, the index with its records and notes, and two
 * logs. Each log has a fixed allowance, and is cut when it outgrows that. When the sum passes the
 * limit, things go until it is a twentieth below: old notes while they have more than an eighth,
 * and otherwise the entries that were used longest ago. They go one at a time, and the mutex is
 * released in between, so hits go on meanwhile. */

enum {
    BLOCK_BYTES = 4096,
    BLOB_DIRECTORIES = 256,
    OWN_BLOCKS = 6, /* for the store's other directories, and its lock files */
    STEPS_BETWEEN_NAPS = 8,
};

/* An empty directory is removed, so there are no more of them than there are blobs. */
static uint64_t size_of_blobs(Store *store)
{
    AUTO_QUERY totals =
        query_start(store->database, "SELECT blob_space, blob_count FROM totals", SQL_NO_VALUES);
    if (!query_next(&totals))
        return 0;
    uint64_t count = (uint64_t)query_number(&totals, 1);
    uint64_t directories = count < BLOB_DIRECTORIES ? count : BLOB_DIRECTORIES;
    return (uint64_t)query_number(&totals, 0) + directories * BLOCK_BYTES;
}

/* Everything in its directory but the scratch files of running requests. */
static uint64_t store_size(Store *store)
{
    LOCAL_ARENA(arena);
    Strings names = directory_list(arena, store->path);
    vec_push(arena, &names, ".");
    uint64_t size = 0;
    struct stat status;
    vec_each (name, &names)
        if (fstatat(store->directory, *name, &status, AT_SYMLINK_NOFOLLOW) == 0)
            size += (uint64_t)status.st_blocks * S_BLKSIZE;
    LOCK_INDEX(store);
    return size + size_of_blobs(store);
}

static uint64_t size_with_allowances(Store *store)
{
    uint64_t allowances = 2 * store_log_limit(store) + (uint64_t)OWN_BLOCKS * BLOCK_BYTES;
    return size_of_blobs(store) + database_size(store->database) + allowances;
}

static bool is_over_limit(Store *store)
{
    LOCK_INDEX(store);
    return store->max_size && size_with_allowances(store) > store->max_size;
}

/* False when the store is small enough, or nothing is left to remove. */
static bool remove_something(Store *store)
{
    LOCK_INDEX(store);
    uint64_t size = size_with_allowances(store) - database_free_space(store->database);
    if (size <= store->max_size - store->max_size / 20)
        return false;
    if (store_notes_size(store) > store->max_size / 8 || !store_remove_oldest_entry(store))
        return store_remove_old_note(store);
    store_count(store, COUNTER_EVICTIONS, 1);
    return true;
}

/* A thread that takes a mutex again at once is quicker than one that has to wake up for it. */
static void let_others_in(void)
{
    usleep(50);
}

static bool shrink_a_little(Store *store)
{
    LOCK_INDEX(store);
    return database_shrink(store->database);
}

/* Gives the space of deleted rows back to the file system. */
static void store_shrink_index(Store *store)
{
    while (shrink_a_little(store))
        let_others_in();
}

/* The daemon has the file open for appending, so it is cut in place, and keeps its latest lines. */
static void trim_daemon_log(Store *store)
{
    AUTO_CLOSE int log = openat(store->directory, DAEMON_LOG_FILE, O_RDWR | O_APPEND | O_CLOEXEC);
    off_t limit = (off_t)store_log_limit(store);
    if (log < 0 || lseek(log, 0, SEEK_END) <= limit)
        return;
    LOCAL_ARENA(arena);
    Bytes tail;
    lseek(log, -limit / 2, SEEK_END);
    if (!fd_read_all(log, arena, LONGEST_LOG, &tail) || ftruncate(log, 0) != 0)
        return;
    const char *cut_line_end = strchr(tail.data, '\n');
    if (cut_line_end)
        fd_write_all(log, bytes_of(cut_line_end + 1));
}

static void store_keep_to_limit(Store *store)
{
    trim_daemon_log(store);
    store_collect_garbage(store);
    if (!is_over_limit(store))
        return;
    for (unsigned step = 1; remove_something(store); step++) {
        store_collect_garbage(store);
        if (step % STEPS_BETWEEN_NAPS == 0)
            let_others_in();
    }
    store_shrink_index(store);
}

void store_stats(Store *store, bool then_zero, StoreStats *stats)
{
    *stats = (StoreStats){ 0 };
    if (!store)
        return;
    stats->bytes = store_size(store);
    LOCK_INDEX(store);
    store_take_pending_counts(store);
    for (Counter counter = 0; counter < COUNTER_COUNT; counter++) {
        if (then_zero)
            stats->counters[counter] = atomic_exchange(&store->counters[counter], 0);
        else
            stats->counters[counter] = store->counters[counter];
    }
    stats->max_size = store->max_size;
    AUTO_QUERY totals =
        query_start(store->database, "SELECT bytes, entries FROM totals", SQL_NO_VALUES);
    if (query_next(&totals)) {
        stats->content_bytes = (uint64_t)query_number(&totals, 0);
        stats->entries = (uint64_t)query_number(&totals, 1);
    }
}

void store_tidy(Store *store)
{
    if (!store)
        return;
    LOCK(&store->tidy_mutex);
    store_pack(store);
    store_keep_to_limit(store);
    store_flush(store);
}

/* The blobs are only moved here, since deleting them takes long. */
static void empty_index(Store *store, const char *discarded_blobs)
{
    LOCK(&store->mutex);
    claims_await_all(store);
    store_take_turn(store);
    if (!store->database)
        return;
    store_forget_touches(store);
    database_write(store->database, "DELETE FROM entries", SQL_NO_VALUES);
    database_write(store->database, "DELETE FROM notes", SQL_NO_VALUES);
    mkdirat(store->directory, "tmp", 0700);
    if (renameat(store->directory, "blobs", AT_FDCWD, discarded_blobs) == 0)
        database_write(store->database, "DELETE FROM garbage", SQL_NO_VALUES);
}

void store_clear(Store *store)
{
    if (!store)
        return;
    LOCK(&store->tidy_mutex);
    LOCAL_ARENA(arena);
    const char *discarded_blobs = path_join(arena, store->path, "tmp/discarded");
    empty_index(store, discarded_blobs);
    tree_remove(discarded_blobs);
    store_shrink_index(store);
    store_flush(store);
}

/* Checking a whole store. The lock is held for one item at a time, so links go on meanwhile. */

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
    const char *all = "SELECT digest, size FROM blobs WHERE " AFTER_DIGEST;
    for (BlobId blob = { 0 }; next_blob(store, all, &blob); found->blobs++) {
        AUTO_CLOSE int fd = -1;
        Error err;
        bool is_sound = store_open_blob(store, &blob, &fd, &err);
        if (!is_sound && err.kind == ERR_STALE)
            found->damaged++;
    }
    store_tidy(store);
    found->orphans = remove_orphans(store);
}
