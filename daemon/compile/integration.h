/* The integration header and footer: what a device pass writes for the host pass to include. */
#pragma once

#include "daemon/compile/compile.h"

/* Both are NULL while they are unknown. */
typedef struct {
    const char *header, *footer;
} Integration;

bool integration_equal(Integration a, Integration b);
bool integration_mentions(Integration files, const char *text);
/* Takes out of the header the line numbers that -DNDEBUG hides from the host pass. A host pass that
 * succeeds on them has made the object that it would make on any files for which this gives the
 * same. */
Integration integration_as_seen(Arena *arena, const Compile *compile, Integration files);
/* Moves the descriptions of the kernels from the header to the footer, so that the header stays the
 * same when a kernel's line or captures change. Where that could change their meaning, the host
 * pass fails with a message about one of the two files. Files of an unknown form stay as they are.
 */
Integration integration_with_late_kernels(Arena *arena, const Compile *compile, Integration files);
/* Whether the source seems to change NDEBUG, so that moving them would fail. */
bool integration_sees_other_ndebug(const Compile *compile, const char *source);
