/* The key of a run of jobs: their tools and options, how they are joined, and what they are given.
 * Neither the names of temporary files nor, where they reach no result, module ids are in it. */
#pragma once

#include "daemon/graph/graph.h"

/* `results` are the temporary files that outlive the segment. */
Digest segment_key(const Graph *graph, Segment segment, const Strings *results,
                   const ActionKind *kind);
