/* Reading archives, ELF objects and bundles. Results point into the content. Failures are
 * ERR_INPUT. */
#pragma once

#include "base/magic.h"
#include "base/text.h"

#include <ar.h>

#define BUNDLE_MAGIC BUNDLE_SECTION_PREFIX
#define COMPRESSED_BUNDLE_MAGIC "CCOB"
#define CONTAINER_SECTION ".llvm.offloading"

typedef struct {
    const char *name;
    Bytes content;
} Part;

typedef VEC(Part) Parts;

/* The size that follows a member's header, without padding. False if that is no header. */
bool archive_member_size(const struct ar_hdr *header, size_t *size);
/* Every member but the archive's own tables. */
bool archive_members(Bytes archive, Arena *arena, Parts *members, Error *err);
/* The members' paths, relative to the archive's directory unless absolute. */
bool thin_archive_members(Bytes archive, Arena *arena, Strings *paths, Error *err);
/* The sections whose names start with `prefix`. */
bool elf_sections(Bytes object, const char *prefix, Arena *arena, Parts *sections, Error *err);
/* The names that the object uses and does not define. */
bool elf_undefined_symbols(Bytes object, Arena *arena, Strings *names, Error *err);
/* The same for an open shared library, of which little else is read. A linker script has none. */
Strings shared_library_imports(int fd, Arena *arena);
/* The entries of a file that starts with BUNDLE_MAGIC, named by offload kind, '-' and triple. */
bool bundle_entries(Bytes bundle, Arena *arena, Parts *entries, Error *err);
