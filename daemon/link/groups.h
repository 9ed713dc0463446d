/* For incremental and native mode: cuts one target's program into groups, each a file's kernels,
 * or a piece of them, and what they reach, with the native pipeline's summaries and resolver. */
#pragma once

#include "daemon/link/chains.h"

/* How the remark starts that says why there are no pieces. */
#define IMAGES_ARE_WHOLE "No image was cut into pieces: "

typedef VEC(Group) Groups;

extern const ActionKind group_kind;

/* Sets *obstacle, and still succeeds, when the groups cannot be proved independent. Without kernels
 * there are none. The engine makes one image of a group, so `for_engine` cuts wherever
 * sycl-post-link would. With `why_whole`, which is for the user, no image of the plain link is cut.
 */
bool groups_find(Graph *graph, const Chain *chain, bool for_engine, const char *why_whole,
                 Groups *groups, const char **obstacle, Error *err);
/* Runs a copy of the chain on the group. segment_results gives its object. */
Action *group_action(const Graph *graph, const Chain *chain, const Group *group,
                     const ActionKind *kind);
/* This only puts the heaviest first. The group's own jobs are what takes memory. */
Estimate group_estimate(uint64_t weight);
