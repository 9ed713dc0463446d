/* Checking a whole store. The rules in store.h apply. */
#pragma once

#include <stdint.h>

typedef struct Store Store;

/* Removes the blobs that a killed daemon wrote but never listed. */
void store_recover(Store *store);

typedef struct {
    uint64_t entries, blobs; /* how many were read */
    uint64_t damaged;        /* of those, and the index itself */
    uint64_t orphans;        /* files that the index did not list */
} StoreFindings;

/* Reads everything, and removes what is damaged or belongs to nothing. */
void store_verify(Store *store, StoreFindings *found);
