/* A claim is the sole right to change the files of some blobs, and their rows in the index. It lets
 * that work go on without the store's mutex, so only those who want the same blob wait for it.
 * This daemon's turn at the store lasts until its claims have ended. Readers need none. A thread
 * has one claim at a time, and does not hold the mutex. */
#pragma once

#include "base/list.h"
#include "cache/digest.h"

typedef struct Store Store;

typedef struct Claim {
    Store *store;
    const BlobId *blobs;
    size_t count;
    TAILQ_ENTRY(Claim) place;
} Claim;

void claim_begin(Claim *claim);
void claim_end(Claim *claim);

/* Holds a claim until the end of the block. */
#define CLAIM(of_store, of_blobs, of_count)                                                        \
    __attribute__((cleanup(claim_end))) Claim held_claim = { .store = (of_store),                  \
                                                             .blobs = (of_blobs),                  \
                                                             .count = (of_count) };                \
    claim_begin(&held_claim)

/* Returns when there is no claim. The caller holds the mutex, which is released meanwhile. */
void claims_await_all(Store *store);
