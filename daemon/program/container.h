/* LLVM's offload container, versions 1 and 2; docs/formats.md has the layout. */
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

typedef struct {
    uint32_t version;
    uint16_t image_kind;
    const char *bundle; /* its name, such as sycl-TRIPLE, if a bundle holds it; else "" */
    const char *triple, *arch, *properties;
    Strings kernels;
    Bytes image;
} ContainerEntry;

typedef VEC(ContainerEntry) ContainerEntries;

/* One container up to where its first image starts; of each image only the size is read. The images
 * follow in order, each with container_padding. The entries must be of one version, and version 1
 * holds exactly one. */
Bytes container_head(const ContainerEntry *entries, size_t count, Arena *arena);
Bytes container_padding(size_t image_size);

/* Appends the entries of concatenated containers, which point into `content`.
 * Fails with ERR_INPUT. */
bool container_parse(Bytes content, Arena *arena, ContainerEntries *entries, Error *err);
