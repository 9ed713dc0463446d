#include "cache/compression.h"

#include "base/files.h"

enum { BLOCK_SIZE = 128 * 1024 };

static bool write_block(int fd, const ZSTD_outBuffer *out, Error *err)
{
    if (!fd_write_all(fd, (Bytes){ out->dst, out->pos }))
        return fail_errno(err, ERR_SYSTEM, "cannot write a temporary file");
    return true;
}

bool compress_to_file(Bytes content, int fd, Error *err)
{
    ZSTD_CCtx *context = ZSTD_createCCtx();
    ZSTD_inBuffer in = { content.data, content.size, 0 };
    char block[BLOCK_SIZE];
    bool ok = true;
    for (size_t left = 1; ok && left;) {
        ZSTD_outBuffer out = { block, sizeof block, 0 };
        left = ZSTD_compressStream2(context, &out, &in, ZSTD_e_end);
        if (ZSTD_isError(left))
            ok = fail(err, ERR_SYSTEM, "zstd: %s", ZSTD_getErrorName(left));
        else
            ok = write_block(fd, &out, err);
    }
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
            return fail(err, ERR_SYSTEM, "a blob is damaged");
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
