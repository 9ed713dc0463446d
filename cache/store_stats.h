/* The store's counters and size. The rules in store.h apply. */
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

/* Takes no lock. A reason to pass a command through also counts towards COUNTER_PASSTHROUGH. */
void store_count(Store *store, Counter counter, uint64_t amount);
void store_stats(Store *store, bool then_zero, StoreStats *stats);

/* For the store's other parts, which hold its mutex. */

/* Adds what the index holds, and what clients counted while no daemon ran. */
void store_load_counters(Store *store);
/* Writes those that have changed. */
void store_save_counters(Store *store);
