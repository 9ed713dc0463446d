/* The images that DPC++ has wrapped into a program, a shared library or an object. */
#pragma once

#include "base/text.h"

/* Device code as a file holds it, for the commands that show it. */

typedef struct {
    const char *member;        /* of an archive, or "" */
    const char *triple, *arch; /* "" where the file does not say */
    const char *options;       /* for the device's compiler and linker at run time, or "" */
    const char *properties;    /* as text; see proto/engine/properties.h */
    Strings kernels;
    Bytes code;
    uint64_t compressed_size; /* 0 unless the file holds it compressed */
    const char *why_unread;   /* why its kernels are not known, or NULL */
} FoundImage;

typedef VEC(FoundImage) FoundImages;

static inline FoundImage found_image_of(Bytes code)
{
    return (FoundImage){
        .member = "", .triple = "", .arch = "", .options = "", .properties = "", .code = code
    };
}

/* Appends them, uncompressed. They may point into `elf`, which must be aligned. Fails with
 * ERR_INPUT. */
bool wrapped_images_read(Bytes elf, Arena *arena, FoundImages *images, Error *err);
/* Gives the content of a zstd frame that states its size. Fails with ERR_INPUT. */
bool image_decompress(Bytes frame, Arena *arena, Bytes *content, Error *err);
