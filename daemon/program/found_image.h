/* Device code as a file holds it, for the commands that show it. */
#pragma once

#include "base/text.h"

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
