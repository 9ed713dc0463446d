/* The files of the content-addressed store: blobs/ab/abcdef..., named by their digests. A packed
 * blob is a zstd frame, and has ".zst" after that name. `directory` is a descriptor of the store's
 * directory. Any thread, but only one may change the files of a blob at a time. */
#pragma once

#include "cache/digest.h"

#define PACKED_SUFFIX ".zst"

typedef struct {
    char text[sizeof "blobs/ab/" PACKED_SUFFIX + sizeof(DigestHex)];
} BlobName;

BlobName blob_directory_name(const Digest *digest, bool is_packed);
/* Gives the finished file at `path` a second name in the store, or copies it where hard links do
 * not work. It appears in one step, and then a packed file of that blob goes. */
bool blob_directory_add(int directory, const Digest *digest, const char *path);
/* Moves the frame at `path` in, and then the plain file goes. */
bool blob_directory_add_packed(int directory, const Digest *digest, const char *path);
/* Opens whichever file the blob has, and does not check it. -1 when it has none. */
int blob_directory_open(int directory, const Digest *digest, bool *is_packed);
void blob_directory_remove(int directory, const Digest *digest);
