/* What a compile remembers of the last one of its object, and when that can stand for the new. */
#pragma once

#include "daemon/compile/compile.h"

/* What the device pass writes for the host pass to include. Both are NULL while they
 * are unknown. */
typedef struct {
    const char *header, *footer;
} Integration;

typedef struct {
    Integration files;
    uint64_t peak_memory;     /* of its largest pass; 0 if that is unknown */
    const char *refused_args; /* with these, a pass writes files of its own; or "" */
} LastCompile;

/* The files come back with this compile's unique prefix. */
LastCompile last_compile_recall(Session *session, const Compile *compile);
void last_compile_remember(Session *session, const Compile *compile, const LastCompile *last);

/* Takes out of the header the line numbers that -DNDEBUG hides from the host pass. A host pass that
 * succeeds on them has made the object that it would make on any files for which this gives the
 * same. */
Integration integration_as_seen(Arena *arena, const Compile *compile, Integration files);
bool integration_equal(Integration a, Integration b);
