/* The store's counters. The rules in store.h apply. */
#pragma once

#include "cache/counters.h"

#include <stdint.h>

typedef struct Store Store;

/* Takes no lock. A reason to pass a command through also counts towards COUNTER_PASSTHROUGH. */
void store_count(Store *store, Counter counter, uint64_t amount);

/* For the store's other parts, which hold its mutex. */

/* Adds what the index holds, and what clients counted while no daemon ran. */
void store_load_counters(Store *store);
/* Writes those that have changed. */
void store_save_counters(Store *store);
/* Adds only what clients counted. */
void store_take_pending_counts(Store *store);
