/* Counters live in memory and are saved with each flush. */
#include "cache/store_counters.h"

#include "base/files.h"
#include "cache/store_internal.h"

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
