/* Checking a whole store. The rules in store.h apply. */
#pragma once

#include <stdint.h>

typedef struct Store Store;

/* Removes the blobs that a killed daemon wrote but never listed. */
void store_recover(Store *store);

typedef struct {
    uint64_t entries, blobs, damaged, orphans;
} StoreFindings;

/* Reads everything, and removes what is damaged or belongs to nothing. */
void store_verify(Store *store, StoreFindings *found);
