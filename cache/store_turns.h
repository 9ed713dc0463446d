/* Opening the store, and taking turns at its index with other daemons. Any thread. */
#pragma once

#include "cache/store.h"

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
