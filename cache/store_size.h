/* What the store takes on the disk, and keeping that within its limit. The functions are for the
 * store's other parts, which do not hold its mutex. */
#pragma once

#include "cache/counters.h"

#include <stdbool.h>
#include <stdint.h>

/* A reading of the store's counters and size. The rules in store.h apply. */

typedef struct Store Store;

typedef struct {
    uint64_t counters[COUNTER_COUNT];
    uint64_t bytes;         /* on the disk */
    uint64_t content_bytes; /* of the results themselves */
    uint64_t entries, max_size;
} StoreStats;

void store_stats(Store *store, bool then_zero, StoreStats *stats);

typedef struct Store Store;

/* Everything in its directory but the scratch files of running requests. */
uint64_t store_size(Store *store);
/* How long each of the two logs may grow: the daemon's, and the index's. */
uint64_t store_log_limit(const Store *store);

void store_keep_to_limit(Store *store);
/* Gives the space of deleted rows back to the file system. */
void store_shrink_index(Store *store);
