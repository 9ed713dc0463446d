/* Counters live in memory and are saved with each flush. */
#include "cache/store_stats.h"

#include "base/files.h"
#include "cache/store_internal.h"
#include "cache/store_size.h"

#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

enum { PENDING_COUNTS_LIMIT = 256 << 20 };

void store_count(Store *store, Counter counter, uint64_t amount)
{
    if (!store || counter == COUNTER_NONE)
        return;
    store->counters[counter] += amount;
    if (counter_is_passthrough_reason(counter))
        store->counters[COUNTER_PASSTHROUGH] += amount;
}

static void take_pending_counts(Store *store)
{
    static const char taken[] = PENDING_COUNTS_FILE ".taken";
    if (!store->database || renameat(store->folder, PENDING_COUNTS_FILE, store->folder, taken) != 0)
        return;
    LOCAL_ARENA(arena);
    AUTO_CLOSE int fd = openat(store->folder, taken, O_RDONLY | O_CLOEXEC);
    Bytes content;
    if (fd >= 0 && fd_read_all(fd, arena, PENDING_COUNTS_LIMIT, &content)) {
        Strings names = text_split(arena, content.data, "\n");
        vec_each (name, &names)
            store_count(store, counter_find(*name), 1);
    }
    unlinkat(store->folder, taken, 0);
}

void store_load_counters(Store *store)
{
    for (Counter counter = COUNTER_NONE + 1; counter < COUNTER_COUNT; counter++) {
        store->saved_counters[counter] =
            (uint64_t)database_number(store->database, "SELECT value FROM counters WHERE name = ?",
                                      SQL_VALUES(SQL_BYTES(bytes_of(counter_rows[counter].name))));
        store->counters[counter] += store->saved_counters[counter];
    }
    take_pending_counts(store);
}

void store_save_counters(Store *store)
{
    for (Counter counter = COUNTER_NONE + 1; counter < COUNTER_COUNT; counter++) {
        uint64_t value = store->counters[counter];
        if (value == store->saved_counters[counter])
            continue;
        SqlValue name = SQL_BYTES(bytes_of(counter_rows[counter].name));
        if (database_write(store->database, "INSERT OR REPLACE INTO counters VALUES(?, ?)",
                           SQL_VALUES(name, SQL_NUMBER(value))))
            store->saved_counters[counter] = value;
    }
}

void store_stats(Store *store, bool then_zero, StoreStats *stats)
{
    *stats = (StoreStats){ 0 };
    if (!store)
        return;
    stats->bytes = store_size(store);
    LOCK(&store->mutex);
    take_pending_counts(store);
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
