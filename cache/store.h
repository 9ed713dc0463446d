/* The local store: an index of finished actions over a folder of blobs.
 *
 * Any thread may call any function. A failure of the disk or the index is counted and otherwise
 * looks like a miss. A NULL store, or a detached one, holds nothing and keeps nothing. */
#pragma once

#include "base/locations.h"
#include "cache/counters.h"
#include "cache/record.h"

typedef struct Store Store;

/* Takes the store's lock, waiting briefly for a daemon that is on its way out. A damaged index is
 * replaced by an empty one. `max_size` 0 means no limit. The paths must outlive the store. */
bool store_open(const Locations *locations, uint64_t max_size, Store **store, Error *err);
/* Saves everything and gives up the lock, so that another daemon can take over. */
void store_detach(Store *store);
void store_close(Store *store);
/* Starts afresh if someone has deleted the folder or the index. */
void store_heal(Store *store);

/* Lookups and counts only touch memory; this writes them out. */
void store_flush(Store *store);

bool store_get(Store *store, const Digest *key, Arena *arena, Record *record);
/* `paths` are the files of the record's outputs, which must never change afterwards. Evicts the
 * least recently used entries if the size limit calls for it. */
void store_put(Store *store, const Digest *key, const Record *record, const Strings *paths);

/* Opens the blob and checks its digest. The caller closes *fd. A missing or damaged blob is
 * removed with every entry that names it, and reported as ERR_STALE. */
bool store_open_blob(Store *store, const BlobId *id, int *fd, Error *err);
/* The same, but gives the content. */
bool store_read_blob(Store *store, const BlobId *id, Arena *arena, Bytes *content, Error *err);
/* The same, but makes the blob a file at `path`, which eviction cannot take away. */
bool store_export_blob(Store *store, const BlobId *id, const char *path, Error *err);

/* Removes every entry and blob, and keeps the counters. */
void store_clear(Store *store);

/* Removes the blobs that a killed daemon wrote but never listed. */
void store_recover(Store *store);

typedef struct {
    uint64_t entries, blobs, damaged, orphans;
} StoreFindings;

/* Reads everything, and removes what is damaged or belongs to nothing. */
void store_verify(Store *store, StoreFindings *found);

typedef struct {
    uint64_t counters[COUNTER_COUNT];
    uint64_t bytes, entries, max_size;
} StoreStats;

void store_count(Store *store, Counter counter, uint64_t amount);
void store_stats(Store *store, bool then_zero, StoreStats *stats);

/* Notes are small hints that outlive the daemon. Each topic keeps only its newest ones. */
typedef enum {
    NOTE_FILE_DIGEST,
    NOTE_JOURNAL,
    NOTE_REQUEST,
    NOTE_COST,
    NOTE_TOPIC_COUNT
} NoteTopic;

bool store_get_note(Store *store, NoteTopic topic, Bytes name, Arena *arena, Bytes *value);
void store_put_note(Store *store, NoteTopic topic, Bytes name, Bytes value);
/* `visit` must not use the store. */
void store_each_note(Store *store, NoteTopic topic,
                     void (*visit)(void *context, Bytes name, Bytes value), void *context);
