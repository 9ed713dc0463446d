/* What a build has reused and where its time went, for `explain` and for the end of `syclink make`.
 */
#pragma once

#include "daemon/request/builds.h"
#include "daemon/request/printing.h"

/* As in "2 compiles (1 resumed) and 1 link (3 of 4 parts reused); 5.1 s saved". */
const char *build_summary(Arena *arena, const Build *build);
/* The summary, and the slowest commands. */
void build_print(Session *session, const Build *build);
json_t *build_json(Arena *arena, const Build *build);

/* Its last link, or else its last compile. The build must not be empty, as for the next. */
const CommandNote *build_result(const Build *build);
/* The slowest of its compiles or of its links, whichever took longer together; and that share of
 * the time. */
const CommandNote *build_largest_part(Arena *arena, const Build *build, int *percent);
