/* LLVM's offload container, versions 1 and 2; docs/design.md has the layout. */
#pragma once

#include "base/codec.h"

#define CONTAINER_MAGIC "\x10\xFF\x10\xAD"

enum {
    IMAGE_KIND_NONE,
    IMAGE_KIND_OBJECT,
    IMAGE_KIND_BITCODE,
    IMAGE_KIND_CUBIN,
    IMAGE_KIND_SPIRV = 6
};

/* Device code as a file holds it. A text that the file does not give is "". */
typedef struct {
    Bytes code;
    const char *triple, *arch;
    const char *properties; /* as text; see proto/engine/properties.h */
    Strings kernels;
    uint32_t version;                  /* of its container */
    uint16_t image_kind, offload_kind; /* likewise; the second is SYCL's number in LLVM 22 if 0 */
    Strings strings;                   /* its container's others, as KEY=VALUE */
    const char *bundle; /* the name, such as sycl-TRIPLE, under which a bundle has it */

    /* Only for the commands that show it. */
    const char *member;       /* of an archive */
    const char *options;      /* for the device's compiler and linker at run time */
    uint64_t compressed_size; /* 0 unless the file holds it compressed */
    const char *why_unread;   /* why its kernels are not known, or NULL */
} FileImage;

typedef VEC(FileImage) FileImages;

static inline FileImage file_image_of(Bytes code)
{
    return (FileImage){ code,         .triple = "", .arch = "",   .properties = "",
                        .bundle = "", .member = "", .options = "" };
}

/* One container up to where its first image starts; of each image only the size is read. The images
 * follow in order, each with container_padding. The entries must be of one version, and version 1
 * holds exactly one. */
Bytes container_head(const FileImage *entries, size_t count, Arena *arena);
Bytes container_padding(size_t image_size);

/* Appends the entries of concatenated containers, which point into `content`.
 * Fails with ERR_INPUT. */
bool container_parse(Bytes content, Arena *arena, FileImages *entries, Error *err);
