/* For incremental mode: the jobs that take one target's device code from many files to one wrapped
 * object, found in the driver's graph. */
#pragma once

#include "daemon/driver/graph.h"

typedef struct {
    VEC(Job *) links; /* the llvm-link jobs, last first */
    VEC(Job *) rest;  /* sycl-post-link, and all that follows from it */
} Chain;

typedef VEC(Chain) Chains;

/* NULL, or why the segment's jobs cannot be run group by group. */
const char *chains_find(const Graph *graph, Segment segment, Chains *chains);
/* The job that writes the chain's object. */
Job *chain_last(const Chain *chain);

/* A private copy of the chain for one group. Its one llvm-link takes from `modules` what `wanted`,
 * which is text IR, declares. */
Graph *chain_instantiate(const Graph *graph, const Chain *chain, const char *label, Value *wanted,
                         const Row *modules);
