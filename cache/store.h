/* The local store: an index of finished actions over a directory of blobs.
 *
 * Any thread may call any function. A failure of the disk or the index is counted and otherwise
 * looks like a miss. A NULL store, or a detached one, holds nothing and keeps nothing. */
#pragma once

#include "base/locations.h"
#include "cache/counters.h"
#include "cache/note_topics.h"
#include "cache/record.h"

typedef struct Store Store;
typedef VEC(BlobId) BlobIds;

/* A hit makes the entry the most recently used. Its blobs are not checked yet. */
bool store_get(Store *store, const Digest *key, Arena *arena, Record *record);
/* `paths` are the files of the record's outputs, which must never change afterwards. An output
 * whose path is NULL is only named. Nothing is evicted until store_tidy. */
void store_put(Store *store, const Digest *key, const Record *record, const Strings *paths);

/* Opens the blob and checks its digest. The caller closes *fd. A missing or damaged blob is
 * removed with every entry that names it, and reported as ERR_STALE. */
bool store_open_blob(Store *store, const BlobId *id, int *fd, Error *err);
/* The same, but gives the content. */
bool store_read_blob(Store *store, const BlobId *id, Arena *arena, Bytes *content, Error *err);
/* The same, but makes the blob a file at `path`, which eviction cannot take away. */
bool store_export_blob(Store *store, const BlobId *id, const char *path, Error *err);

/* Notes are small hints that outlive the daemon. Each topic keeps only its newest ones. */
bool store_get_note(Store *store, NoteTopic topic, Bytes name, Arena *arena, Bytes *value);
void store_put_note(Store *store, NoteTopic topic, Bytes name, Bytes value);
/* The bytes that `visit` is given last only for the call. */
void store_each_note(Store *store, NoteTopic topic,
                     void (*visit)(void *context, Bytes name, Bytes value), void *context);

/* Takes no lock. A reason to pass a command through also counts towards COUNTER_PASSTHROUGH. */
void store_count(Store *store, Counter counter, uint64_t amount);
/* Whether this daemon has added to it. Takes no lock. */
bool store_has_counted(const Store *store, Counter counter);
