/* Reading archives and ELF objects. Results point into the content. Failures are ERR_INPUT. */
#pragma once

#include "base/magic.h"
#include "base/text.h"

/* DPC++ keeps device code in sections named by this, the offload kind, '-' and the triple. */
#define BUNDLE_SECTION_PREFIX "__CLANG_OFFLOAD_BUNDLE__"

typedef struct {
    const char *name;
    Bytes content;
} Part;

typedef VEC(Part) Parts;

bool archive_members(Bytes archive, Arena *arena, Parts *members, Error *err);
/* The members' paths, relative to the archive's folder unless absolute. */
bool thin_archive_members(Bytes archive, Arena *arena, Strings *paths, Error *err);
/* The sections whose names start with `prefix`. */
bool elf_sections(Bytes object, const char *prefix, Arena *arena, Parts *sections, Error *err);
