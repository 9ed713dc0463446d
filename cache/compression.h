/* Blobs travel as zstd frames, and are streamed to and from files. */
#pragma once

#include "base/bytes.h"

#include <stdint.h>
#include <zstd.h>

bool compress_to_file(Bytes content, int fd, Error *err);

typedef struct {
    ZSTD_DCtx *context;
    int fd;
    uint64_t room; /* what it may still write */
} Decompressor;

Decompressor decompressor_start(int fd, uint64_t size_limit);
/* For a Receiver. Fails at once on what is not zstd, or grows past the limit. */
bool decompressor_take(void *decompressor, Bytes piece, Error *err);
void decompressor_end(Decompressor *decompressor);
