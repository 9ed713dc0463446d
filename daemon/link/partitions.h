/* For incremental and native mode: cuts one target's program into partitions, each a file's
 * kernels, or a piece of them, and what they reach, with the standalone linker's summaries and
 * resolver. */
#pragma once

#include "daemon/link/vendor_jobs.h"

/* How the remark starts that says why there are no pieces. */
#define IMAGES_ARE_WHOLE "No image was cut into pieces: "

typedef VEC(Partition) Partitions;

extern const ActionKind partition_kind;

/* Sets *obstacle, and still succeeds, when the partitions cannot be proved independent. Without
 * kernels there are none. The engine makes one image of a partition, so `for_engine` cuts wherever
 * sycl-post-link would. With `why_whole`, which is for the user, no image of the plain link is
 * cut. */
bool partitions_find(Graph *graph, const TargetPipeline *pipeline, bool for_engine,
                     const char *why_whole, Partitions *partitions, const char **obstacle,
                     Error *err);
/* Runs a copy of the pipeline on the partition. graph_action_results gives its object. */
Action *partition_action(const Graph *graph, const TargetPipeline *pipeline,
                         const Partition *partition, const ActionKind *kind);
/* This only puts the heaviest first. The partition's own jobs are what takes memory. */
Estimate partition_estimate(uint64_t weight);
