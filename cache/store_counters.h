/* The store's counters. The rules in store.h apply. */
#pragma once

#include "cache/counters.h"

#include <stdint.h>

typedef struct Store Store;

/* Takes no lock. A reason to pass a command through also counts towards COUNTER_PASSTHROUGH. */
void store_count(Store *store, Counter counter, uint64_t amount);
/* Whether this daemon has added to it. Takes no lock. */
bool store_has_counted(const Store *store, Counter counter);

/* For the store's other parts, which hold its mutex. */

/* Adds what other daemons have saved in the index, and what clients counted while no daemon ran. */
void store_load_counters(Store *store);
bool store_has_unsaved_counts(const Store *store);
/* Writes those that have changed, and commits the index. */
bool store_commit_with_counters(Store *store);
/* Adds only what clients counted. */
void store_take_pending_counts(Store *store);
