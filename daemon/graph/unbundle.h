#pragma once

#include "daemon/graph/bundles.h"
#include "daemon/graph/graph.h"

/* Does the job without the bundler, and marks it done, if that is sure to give the same. */
bool unbundle_if_sure(Graph *graph, Bundles *bundles, Job *job, Error *err);
/* The new offload driver has no such jobs, so this notes as inputs all files that it
 * looked into. */
void unbundle_note_all_inputs(Graph *graph, const Bundles *bundles);
