/* Notes are small hints that outlive the daemon. Each topic keeps only its newest ones.
 * The rules in store.h apply. */
#pragma once

#include "base/bytes.h"
#include "cache/note_topics.h"

typedef struct Store Store;

bool store_get_note(Store *store, NoteTopic topic, Bytes name, Arena *arena, Bytes *value);
void store_put_note(Store *store, NoteTopic topic, Bytes name, Bytes value);
/* `visit` must not use the store. */
void store_each_note(Store *store, NoteTopic topic,
                     void (*visit)(void *context, Bytes name, Bytes value), void *context);

/* Drops the oldest notes of each topic that is over its limit. The caller holds the mutex. */
void store_prune_notes(Store *store);
