/* Work on the store that no link waits for: compressing, evicting, measuring and checking. The
 * rules in store.h apply. */
#pragma once

#include "cache/store.h"

/* Compresses blobs, deletes garbage, and brings the store within its size limit. That can take
 * long, so it is for after a request has its answer. Other requests do not wait for it. */
void store_tidy(Store *store);

/* Removes every entry and blob, and keeps the counters. */
void store_clear(Store *store);

/* These blobs are likely to be read again soon, so they are kept plain. They take the place of
 * those that were last held for `owner`. Only the latest owners are remembered. */
void store_hold(Store *store, Bytes owner, const BlobIds *blobs);
/* Whether store_tidy has blobs left to compress or unpack. Takes no lock. */
bool store_needs_packing(const Store *store);

typedef struct {
    uint64_t counters[COUNTER_COUNT];
    uint64_t bytes;         /* on the disk */
    uint64_t content_bytes; /* of the results themselves */
    uint64_t entries, max_size;
} StoreStats;

void store_stats(Store *store, bool then_zero, StoreStats *stats);

/* Removes the blobs that a killed daemon wrote but never listed. */
void store_recover(Store *store);

typedef struct {
    uint64_t entries, blobs; /* how many were read */
    uint64_t damaged;        /* of those, and the index itself */
    uint64_t orphans;        /* files that the index did not list */
} StoreFindings;

/* Reads everything, and removes what is damaged or belongs to nothing. */
void store_verify(Store *store, StoreFindings *found);
