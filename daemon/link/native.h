/* Native mode: the engine makes a chain's images, and the chain's own jobs compile and wrap
 * them. */
#pragma once

#include "daemon/link/chains.h"
#include "daemon/link/groups.h"
#include "daemon/program/image_job.h"

/* For native mode: reads from a chain's jobs what the engine must do in their place. */

/* NULL, or why the engine cannot stand in for this chain's tools. Leaves `engine` unset. */
const char *native_options_read(Arena *arena, const Chain *chain, ImageOptions *options);

/* Appends actions that together make the objects of all groups. */
void native_add_actions(Graph *graph, const Chain *chain, const ImageOptions *options,
                        const Groups *groups, Actions *actions);
/* Of such an action, once performed: appends its objects, and tells the journal what the engine
 * left to the vendor's tools. */
bool native_results(Graph *graph, const Action *action, Row *objects, Error *err);
