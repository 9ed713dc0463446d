/* Finding and adding entries. The rules in store.h apply. */
#pragma once

#include "cache/record.h"

typedef struct Store Store;

/* A hit makes the entry the most recently used. Its blobs are not checked yet. */
bool store_get(Store *store, const Digest *key, Arena *arena, Record *record);
/* `paths` are the files of the record's outputs, which must never change afterwards. An output
 * whose path is NULL is only named. Nothing is evicted until store_tidy. */
void store_put(Store *store, const Digest *key, const Record *record, const Strings *paths);

/* For the store's other parts, which hold its mutex. */

/* Writes the latest hits to the index. */
void store_save_touches(Store *store);
/* Drops them, because their entries are gone. */
void store_forget_touches(Store *store);
/* Removes the entry that was used longest ago, and leaves its blobs as garbage. False if there is
 * none. */
bool store_remove_oldest_entry(Store *store);
