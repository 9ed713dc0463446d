/* The facts of the two parcels of one AOT job. */
#pragma once

#include "daemon/request/reads.h"

/* A job with no tool only asks whether the node answers. */
typedef struct {
    const char *tool_name, *tool_path, *label;
    Digest identity, key;
    Strings env, args;
    const char *required_output; /* may be "" */
    bool depends_on_host_cpu;
    uint32_t timeout_seconds;
    Strings outputs;
    const char *ignored_variables, *ignored_paths;
    const char *kind_name; /* of its action, which is part of its key */
} ClusterJob;

typedef struct {
    const char *failure; /* "" on success */
    Bytes transcript;
    uint64_t cost_us, peak_memory;
    Conditions conditions; /* as they were on the node */
} ClusterResult;

Bytes cluster_job_encode(const ClusterJob *job, Arena *arena);
bool cluster_job_decode(Bytes encoded, Arena *arena, ClusterJob *job);
Bytes cluster_result_encode(const ClusterResult *result, Arena *arena);
bool cluster_result_decode(Bytes encoded, ClusterResult *result);
