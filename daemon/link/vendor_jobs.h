/* For incremental and native mode: the jobs that take one target's device code from many files to
 * one wrapped object, found in the driver's graph. */
#pragma once

#include "daemon/graph/graph.h"
#include "daemon/program/closure.h"

typedef struct {
    VEC(Job *) links; /* the llvm-link jobs, last first */
    VEC(Job *) rest;  /* sycl-post-link, and all that follows from it */
} TargetPipeline;

typedef VEC(TargetPipeline) TargetPipelines;

/* What one copy of a pipeline works on. */
typedef struct {
    const char *label;
    Row modules; /* text IR that declares what the partition needs, and then those that supply it */
    const Closure *closure;
} Partition;

/* NULL, or why these jobs cannot be run partition by partition. */
const char *pipelines_find(const Graph *graph, JobRange range, TargetPipelines *pipelines);
/* The job that writes the pipeline's object. */
Job *pipeline_last(const TargetPipeline *pipeline);
/* The first from sycl-post-link on that has the role, or NULL. */
Job *pipeline_job(const TargetPipeline *pipeline, JobRole role);
/* Whether the argument is a temporary file that one of those jobs writes. */
bool pipeline_writes(const TargetPipeline *pipeline, const char *arg);
bool pipeline_is_aot(const TargetPipeline *pipeline);
bool pipeline_splits_by_kernel(const TargetPipeline *pipeline);
/* Whether the tools that read IR have only flags that we know. Another might make them keep what
 * symbol hashes leaves out. */
bool pipeline_has_only_known_flags(const TargetPipeline *pipeline);

/* A private copy of the pipeline, with one llvm-link, for one partition. */
Graph *pipeline_instantiate(const Graph *graph, const TargetPipeline *pipeline,
                            const Partition *partition);
/* A private copy of the jobs that are left when sycl-post-link and llvm-spirv are done. `table` is
 * the first one's, and already has the SPIR-V in its first column. */
Graph *pipeline_after_translation(const Graph *graph, const TargetPipeline *pipeline,
                                  const char *label, Value *table);
