/* Building partitions with the engine: link, post-link and emit, and then the AOT compiles. */
#pragma once

#include "daemon/link/link_target.h"

/* An action, not yet performed, that builds one product of a closure. */
Action *images_action(Session *session, const LinkTarget *target, const Closure *closure,
                      const char *label, Product product);
/* The same for a partition's `lowered`. */
Action *images_lowering(Session *session, const LinkTarget *target, const Partition *partition);

/* Performs each partition's `lowered`, and sets and performs its `emits` and `aot`. Where the
 * target has the vendor's jobs, one that the engine refuses gets a `refusal` instead. Appends to
 * `parts` the actions that count, also after a failure. */
bool images_build(Session *session, const LinkTarget *target, const Partitions *partitions,
                  Actions *parts, Error *err);

/* The rest is for a partition that is built. */

/* What the output holds for one architecture. */
Blob *image_binary(Session *session, const Partition *partition, size_t arch);
/* The image's property sets, as text. */
const char *image_property_text(Arena *arena, const LinkTarget *target, const Partition *partition);
/* Its row of the table that DPC++'s wrapper reads: the first binary, properties and symbols. */
Row image_table_row(Session *session, const LinkTarget *target, const Partition *partition);
