/* Opening, flushing and closing the store. The rules in store.h apply. */
#pragma once

#include "base/locations.h"

typedef struct Store Store;

/* Waits a few seconds at most for a turn, if another daemon is using the store. A damaged index is
 * replaced by an empty one. `max_size` 0 means no limit. The paths must outlive the store. */
bool store_open(const Locations *locations, uint64_t max_size, Store **store, Error *err);
/* Saves everything and ends our turn, for good. */
void store_detach(Store *store);
void store_close(Store *store);
/* Takes a turn, and starts afresh if someone has deleted the directory or the index. Fails only
 * when another daemon does not end its turn. */
bool store_heal(Store *store, Error *err);

/* Commits the entries, notes and counts since the last flush, which a kill would lose. */
void store_flush(Store *store);

/* Compresses blobs, deletes garbage, and brings the store within its size limit. That can take
 * long, so it is for after a request has its answer. Other requests do not wait for it. */
void store_tidy(Store *store);

/* Removes every entry and blob, and keeps the counters. */
void store_clear(Store *store);

/* Replaces the index by an empty one, and deletes every blob. */
void store_discard_index(Store *store);
