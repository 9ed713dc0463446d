/* For incremental and native mode: the jobs that take one target's device code from many files to
 * one wrapped object, found in the driver's graph. */
#pragma once

#include "daemon/graph/graph.h"
#include "daemon/program/closure.h"

typedef struct {
    VEC(Job *) links; /* the llvm-link jobs, last first */
    VEC(Job *) rest;  /* sycl-post-link, and all that follows from it */
} Chain;

typedef VEC(Chain) Chains;

/* What one copy of a chain works on. */
typedef struct {
    const char *label;
    Row modules; /* text IR that declares what the group needs, and then those that supply it */
    const Closure *closure;
} Group;

/* NULL, or why the segment's jobs cannot be run group by group. */
const char *chains_find(const Graph *graph, Segment segment, Chains *chains);
/* The job that writes the chain's object. */
Job *chain_last(const Chain *chain);
/* The first from sycl-post-link on that has the role, or NULL. */
Job *chain_job(const Chain *chain, JobRole role);
/* Whether the argument is a temporary file that one of those jobs writes. */
bool chain_writes(const Chain *chain, const char *arg);
bool chain_is_aot(const Chain *chain);
bool chain_splits_by_kernel(const Chain *chain);
/* Whether the tools that read IR have only flags that we know. Another might make them keep what an
 * outline leaves out. */
bool chain_has_only_known_flags(const Chain *chain);

/* A private copy of the chain, with one llvm-link, for one group. */
Graph *chain_instantiate(const Graph *graph, const Chain *chain, const Group *group);
/* A private copy of the jobs that are left when sycl-post-link and llvm-spirv are done. `table` is
 * the first one's, and already has the SPIR-V in its first column. */
Graph *chain_after_translation(const Graph *graph, const Chain *chain, const char *label,
                               Value *table);
