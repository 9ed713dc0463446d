/* Content known by its digest. Its bytes may be in memory, in the session's scratch directory, in
 * the store or in a client's file, and are fetched and checked only when needed. Any thread.
 *
 * Fetching fails with ERR_STALE when the bytes no longer match the digest. */
#pragma once

#include "daemon/request/session.h"

/* Makes a blob that the store has chosen not to keep, as a private file. */
typedef struct BlobMaker BlobMaker;
struct BlobMaker {
    bool (*make)(Session *session, BlobMaker *maker, const BlobId *id, const char **path,
                 Error *err);
};

typedef struct Blob {
    BlobId id;
    const char *client_path;
    Bytes memory;
    BlobMaker *maker; /* for when the store lacks it; may be NULL */
    pthread_mutex_t mutex;
    const char *path;                           /* a private, checked file; set by blob_pin */
    const struct ModuleIds *_Atomic module_ids; /* set by module_ids_of */
} Blob;

typedef VEC(Blob *) Blobs;

/* A blob that the store holds. */
Blob *blob_from_id(Session *session, BlobId id);
/* The bytes must live as long as the session. */
Blob *blob_from_bytes(Session *session, Bytes bytes);
/* Adopts a finished file in the scratch directory. */
bool blob_from_scratch(Session *session, const char *path, Blob **blob, Error *err);

bool blob_pin(Session *session, Blob *blob, Error *err);
/* Makes it a file at `path`, in the scratch directory. That is a hard link where it can be, which
 * the store may share, so nobody may write to it. */
bool blob_stage(Session *session, Blob *blob, const char *path, Error *err);
/* The caller closes *fd. */
bool blob_open(Session *session, Blob *blob, int *fd, Error *err);
bool blob_read(Session *session, Blob *blob, Arena *arena, Bytes *content, Error *err);
/* The caller releases *content with file_unmap. */
bool blob_map(Session *session, Blob *blob, Bytes *content, Error *err);

/* Has the client write the blob to `path`, once the request has succeeded. */
bool blob_deliver(Session *session, Blob *blob, const char *path, uint32_t flags, Error *err);

/* Has the store leave uncompressed what this link has opened, read or delivered, until the next
 * link of the same output. */
void blobs_keep_at_hand(Session *session);
