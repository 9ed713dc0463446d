/* For incremental mode: cuts one target's program into groups, each a file's kernels, or a piece of
 * them, and what they reach, with the native pipeline's summaries and resolver. */
#pragma once

#include "daemon/driver/chains.h"

typedef VEC(Group) Groups;

/* Sets *obstacle, and still succeeds, when the groups cannot be proved independent. */
bool groups_find(Graph *graph, const Chain *chain, Groups *groups, const char **obstacle,
                 Error *err);
