/* What a remote holds for one action; docs/design.md has the layout. */
#pragma once

#include "cache/record.h"
#include "cache/remote/remote.h"

enum { REMOTE_ENTRY_LIMIT = 16 << 20 };

typedef struct {
    Record record;
    VEC(BlobId) objects; /* for each output, its compressed form */
} RemoteEntry;

/* The key under which an action's result is filed on a remote. */
Digest remote_entry_key(const Digest *action_key, const char *name_space, Arena *arena);
const char *remote_entry_name(const Digest *key, Arena *arena);
const char *remote_object_name(const Digest *digest, Arena *arena);

/* Fails when it would be over the limit. */
bool remote_entry_encode(const RemoteEntry *entry, const Digest *key, Arena *arena, Bytes *encoded);
/* False for anything that is damaged, of another version, or not the entry of this key. */
bool remote_entry_decode(Bytes encoded, const Digest *key, Arena *arena, RemoteEntry *entry);
/* Gets and decodes it. What cannot be decoded is REMOTE_UNFIT. */
RemoteStatus remote_entry_fetch(Remote *remote, const Digest *key, Deadline deadline, int attempts,
                                Arena *arena, RemoteEntry *entry, Error *err);
