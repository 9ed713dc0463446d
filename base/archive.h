/* Reads `ar` archives: GNU's, BSD's and thin ones. libelf knows only the first kind, and silently
 * shortens a member that is cut off. */
#pragma once

#include "base/text.h"

#include <ar.h>

/* A member of an archive, or a section of an object. */
typedef struct {
    const char *name;
    Bytes content;
} Part;

typedef VEC(Part) Parts;

/* The size that follows a member's header, without padding. False if that is no header. */
bool archive_member_size(const struct ar_hdr *header, size_t *size);
/* Appends every member but the archive's own tables; the contents point into `archive`. A thin
 * archive's members are empty, and named by their paths. Fails with ERR_INPUT. */
bool archive_members(Bytes archive, Arena *arena, Parts *members, Error *err);
