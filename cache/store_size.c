/* The limit covers the blobs, their directories, the index with its records and notes, and two
 * logs. Each log has a fixed allowance, and is cut when it outgrows that. When the sum passes the
 * limit, things go until it is a twentieth below: old notes while they have more than an eighth,
 * and otherwise the entries that were used longest ago. They go one at a time, and the mutex is
 * released in between, so hits go on meanwhile. */
#include "cache/store_size.h"

#include "base/files.h"
#include "cache/store_blobs.h"
#include "cache/store_counters.h"
#include "cache/store_entries.h"
#include "cache/store_internal.h"
#include "cache/store_notes.h"

#include <fcntl.h>
#include <unistd.h>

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

enum {
    BLOCK_BYTES = 4096,
    BLOB_DIRECTORIES = 256,
    OWN_BLOCKS = 6, /* for the store's other directories, and its lock files */
    LONGEST_LOG = 4 << 20,
    STEPS_BETWEEN_NAPS = 8,
};

uint64_t store_log_limit(const Store *store)
{
    uint64_t quota = store->max_size / 32;
    return store->max_size && quota < LONGEST_LOG ? quota : LONGEST_LOG;
}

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

uint64_t store_size(Store *store)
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

void store_shrink_index(Store *store)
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

void store_keep_to_limit(Store *store)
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
