/* The `ar` archive that ocloc writes for several devices. Members named pad_N bring the content of
 * each real one to a multiple of 8 bytes. */
#pragma once

#include "base/text.h"

typedef struct {
    const char *name; /* of at most 15 characters */
    Bytes content;
} OclocMember;

typedef VEC(OclocMember) OclocMembers;

/* Leaves out the padding. The contents point into `archive`. */
bool ocloc_archive_read(Bytes archive, Arena *arena, OclocMembers *members);
Bytes ocloc_archive_write(Arena *arena, const OclocMembers *members);
