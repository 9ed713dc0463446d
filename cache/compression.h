/* Blobs travel and rest as zstd frames, which are streamed to and from files. What cannot be read
 * fails with ERR_STALE, and what cannot be written with ERR_SYSTEM. */
#pragma once

#include "base/bytes.h"

#include <stdint.h>
#include <zstd.h>

/* `from` must have exactly `size` bytes left to read. */
bool compress_file(int from, uint64_t size, int to, Error *err);
/* A frame that was cut short gives a short file, so the caller checks the digest. */
bool decompress_file(int from, uint64_t size_limit, int to, Error *err);

/* False unless the frame holds exactly `size` bytes. They have a NUL after them. */
bool decompress_bytes(Bytes frame, size_t size, Arena *arena, Bytes *content);

typedef struct {
    ZSTD_DCtx *context;
    int fd;
    uint64_t room; /* what it may still write */
} Decompressor;

Decompressor decompressor_start(int fd, uint64_t size_limit);
/* For a Receiver. Fails at once on what is not zstd, or grows past the limit. */
bool decompressor_take(void *decompressor, Bytes piece, Error *err);
void decompressor_end(Decompressor *decompressor);
