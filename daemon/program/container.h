/* LLVM's offload container, versions 1 and 2; docs/formats.md has the layout. */
#pragma once

#include "base/codec.h"

#define CONTAINER_MAGIC "\x10\xFF\x10\xAD"

enum { IMAGE_KIND_NONE, IMAGE_KIND_OBJECT, IMAGE_KIND_BITCODE, IMAGE_KIND_CUBIN };

typedef struct {
    uint32_t version;
    uint16_t image_kind;
    const char *triple, *arch, *properties;
    Strings kernels;
    Bytes image;
} ContainerEntry;

typedef VEC(ContainerEntry) ContainerEntries;

/* One container up to where its image starts; only entry->image.size is read. The image follows,
 * then container_padding. Several containers may be concatenated. */
Bytes container_head(const ContainerEntry *entry, Arena *arena);
Bytes container_padding(size_t image_size);

/* Appends the entries of concatenated containers, which point into `content`.
 * Fails with ERR_INPUT. */
bool container_parse(Bytes content, Arena *arena, ContainerEntries *entries, Error *err);
