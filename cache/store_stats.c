#include "cache/store_stats.h"

#include "cache/store_counters.h"
#include "cache/store_internal.h"
#include "cache/store_size.h"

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
