/* Finding, adding and evicting entries, and reading their blobs. The rules in store.h apply. */
#pragma once

#include "cache/record.h"

typedef struct Store Store;

/* A hit makes the entry the most recently used. Its blobs are not checked yet. */
bool store_get(Store *store, const Digest *key, Arena *arena, Record *record);
/* `paths` are the files of the record's outputs, which must never change afterwards. An output
 * whose path is NULL is only named. Evicts the least recently used entries if the size limit calls
 * for it. */
void store_put(Store *store, const Digest *key, const Record *record, const Strings *paths);

/* Opens the blob and checks its digest. The caller closes *fd. A missing or damaged blob is
 * removed with every entry that names it, and reported as ERR_STALE. */
bool store_open_blob(Store *store, const BlobId *id, int *fd, Error *err);
/* The same, but gives the content. */
bool store_read_blob(Store *store, const BlobId *id, Arena *arena, Bytes *content, Error *err);
/* The same, but makes the blob a file at `path`, which eviction cannot take away. */
bool store_export_blob(Store *store, const BlobId *id, const char *path, Error *err);

/* For the store's other parts, which hold its mutex. */

/* Writes the times of the latest hits to the index. */
void store_save_touches(Store *store);
/* Drops them, because their entries are gone. */
void store_forget_touches(Store *store);
/* Deletes the files of the blobs that have lost their last entry. */
void store_collect_garbage(Store *store);
/* Brings the store within its size limit, and collects the garbage. */
void store_evict(Store *store);
