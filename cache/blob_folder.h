/* The files of the content-addressed store: blobs/ab/abcdef..., named by their digests.
 * `folder` is a descriptor of the store's folder. Any thread. */
#pragma once

#include "cache/digest.h"

typedef struct {
    char text[sizeof "blobs/ab/" + sizeof(DigestHex)];
} BlobName;

BlobName blob_folder_name(const Digest *digest);
/* Gives the finished file at `path` a second name in the store, or copies it where hard links do
 * not work. The blob appears in one step. */
bool blob_folder_add(int folder, const Digest *digest, const char *path);
/* Does not check the content. -1 when the blob is absent. */
int blob_folder_open(int folder, const Digest *digest);
void blob_folder_remove(int folder, const Digest *digest);
