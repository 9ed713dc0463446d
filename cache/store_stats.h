/* A reading of the store's counters and size. The rules in store.h apply. */
#pragma once

#include "cache/counters.h"

#include <stdbool.h>
#include <stdint.h>

typedef struct Store Store;

typedef struct {
    uint64_t counters[COUNTER_COUNT];
    uint64_t bytes;         /* on the disk */
    uint64_t content_bytes; /* of the results themselves */
    uint64_t entries, max_size;
} StoreStats;

void store_stats(Store *store, bool then_zero, StoreStats *stats);
