/* Which blobs are compressed. The rules in store.h apply. */
#pragma once

#include "cache/digest.h"

typedef struct Store Store;
typedef VEC(BlobId) BlobIds;

/* These blobs are likely to be read again soon, so they are kept plain. They take the place of
 * those that were last held for `owner`. Only the latest owners are remembered. */
void store_hold(Store *store, Bytes owner, const BlobIds *blobs);
/* Whether store_tidy has blobs left to compress or unpack. Takes no lock. */
bool store_needs_packing(const Store *store);

/* For the store's other parts, which do not hold its mutex. */

/* Unpacks the blobs that are held, and packs the others. It stops after about a second, and the
 * next call goes on. */
void store_pack(Store *store);
