/* The parts of a SYCL compile in its graph: a device pass for each target, a host pass, and the
 * bundler. */
#pragma once

#include "daemon/graph/graph.h"

typedef struct {
    JobRange passes; /* the host's is the last */
    Job *host_pass, *bundler;
    const char *header, *footer; /* the temporary files that the host pass includes */
    const char *unique_prefix;   /* random, and part of some names in those */
    const char *source, *object;
    const char *dependency_file; /* NULL for none */
} Compile;

/* Fails with ERR_PASSTHROUGH for a graph of any other shape. */
bool compile_find(const Graph *graph, Compile *compile, Error *err);
