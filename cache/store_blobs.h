/* Reading the store's blobs, and deleting those that no entry names. The rules in store.h apply. */
#pragma once

#include "cache/digest.h"

typedef struct Store Store;

/* Opens the blob and checks its digest. The caller closes *fd. A missing or damaged blob is
 * removed with every entry that names it, and reported as ERR_STALE. */
bool store_open_blob(Store *store, const BlobId *id, int *fd, Error *err);
/* The same, but gives the content. */
bool store_read_blob(Store *store, const BlobId *id, Arena *arena, Bytes *content, Error *err);
/* The same, but makes the blob a file at `path`, which eviction cannot take away. */
bool store_export_blob(Store *store, const BlobId *id, const char *path, Error *err);

/* For the store's other parts. */

/* A file in the store's tmp/, which is closed and deleted at the end of its block. */
typedef struct {
    const char *path;
    int fd;
} TempFile;

#define TEMP_FILE(name) __attribute__((cleanup(temp_file_discard))) TempFile name = { NULL, -1 }
bool store_temp_file(Store *store, Arena *arena, TempFile *file, Error *err);
void temp_file_discard(TempFile *file);

/* The caller holds the mutex. */
bool store_lists_blob(Store *store, const Digest *digest);
/* Deletes the files of the blobs that have lost their last entry. It takes the mutex. */
void store_collect_garbage(Store *store);
