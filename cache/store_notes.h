/* Notes are small hints that outlive the daemon. Each topic keeps only its newest ones.
 * The rules in store.h apply. */
#pragma once

#include "base/bytes.h"
#include "cache/note_topics.h"

#include <stdint.h>

typedef struct Store Store;

bool store_get_note(Store *store, NoteTopic topic, Bytes name, Arena *arena, Bytes *value);
void store_put_note(Store *store, NoteTopic topic, Bytes name, Bytes value);
/* The bytes that `visit` is given last only for the call. */
void store_each_note(Store *store, NoteTopic topic,
                     void (*visit)(void *context, Bytes name, Bytes value), void *context);

/* For the store's other parts, which hold its mutex. */

/* Drops the oldest notes of each topic that has too many. */
void store_prune_notes(Store *store);
/* What they take in the index. */
uint64_t store_notes_size(Store *store);
/* Drops the oldest note of the topic that takes the most room. False if there is none. */
bool store_remove_old_note(Store *store);
