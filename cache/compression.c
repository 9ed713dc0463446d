#include "cache/compression.h"

#include "base/files.h"

#include <errno.h>
#include <unistd.h>

enum { BLOCK_SIZE = 128 * 1024 };

static bool write_block(int fd, const ZSTD_outBuffer *out, Error *err)
{
    if (!fd_write_all(fd, (Bytes){ out->dst, out->pos }))
        return fail_errno(err, ERR_SYSTEM, "cannot write a temporary file");
    return true;
}

static bool compress_piece(ZSTD_CCtx *context, Bytes piece, int to, Error *err)
{
    ZSTD_EndDirective step = piece.size ? ZSTD_e_continue : ZSTD_e_end;
    ZSTD_inBuffer in = { piece.data, piece.size, 0 };
    char block[BLOCK_SIZE];
    size_t unwritten;
    do {
        ZSTD_outBuffer out = { block, sizeof block, 0 };
        unwritten = ZSTD_compressStream2(context, &out, &in, step);
        if (ZSTD_isError(unwritten))
            return fail(err, ERR_SYSTEM, "zstd: %s", ZSTD_getErrorName(unwritten));
        if (!write_block(to, &out, err))
            return false;
    } while (step == ZSTD_e_end ? unwritten : in.pos < in.size);
    return true;
}

static bool read_block(int fd, char *block, Bytes *piece, Error *err)
{
    ssize_t got = TEMP_FAILURE_RETRY(read(fd, block, BLOCK_SIZE));
    if (got < 0)
        return fail_errno(err, ERR_STALE, "cannot read a blob");
    *piece = (Bytes){ block, (size_t)got };
    return true;
}

bool compress_file(int from, uint64_t size, int to, Error *err)
{
    ZSTD_CCtx *context = ZSTD_createCCtx();
    ZSTD_CCtx_setPledgedSrcSize(context, size);
    char block[BLOCK_SIZE];
    Bytes piece;
    bool ok;
    do
        ok = read_block(from, block, &piece, err) && compress_piece(context, piece, to, err);
    while (ok && piece.size);
    ZSTD_freeCCtx(context);
    return ok;
}

Decompressor decompressor_start(int fd, uint64_t size_limit)
{
    return (Decompressor){ ZSTD_createDCtx(), fd, size_limit };
}

bool decompressor_take(void *decompressor, Bytes piece, Error *err)
{
    Decompressor *self = decompressor;
    ZSTD_inBuffer in = { piece.data, piece.size, 0 };
    char block[BLOCK_SIZE];
    ZSTD_outBuffer out;
    do {
        out = (ZSTD_outBuffer){ block, sizeof block, 0 };
        size_t result = ZSTD_decompressStream(self->context, &out, &in);
        if (ZSTD_isError(result) || out.pos > self->room)
            return fail(err, ERR_STALE, "a blob is damaged");
        self->room -= out.pos;
        if (!write_block(self->fd, &out, err))
            return false;
    } while (in.pos < in.size || out.pos == out.size);
    return true;
}

void decompressor_end(Decompressor *decompressor)
{
    ZSTD_freeDCtx(decompressor->context);
}

bool decompress_file(int from, uint64_t size_limit, int to, Error *err)
{
    Decompressor decompressor = decompressor_start(to, size_limit);
    char block[BLOCK_SIZE];
    Bytes piece;
    bool ok;
    do
        ok = read_block(from, block, &piece, err) && decompressor_take(&decompressor, piece, err);
    while (ok && piece.size);
    decompressor_end(&decompressor);
    return ok;
}

bool decompress_bytes(Bytes frame, size_t size, Arena *arena, Bytes *content)
{
    char *data = arena_alloc(arena, 1, size + 1);
    *content = (Bytes){ data, size };
    return ZSTD_decompress(data, size, frame.data, frame.size) == size;
}
