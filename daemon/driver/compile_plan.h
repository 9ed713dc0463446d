/* The jobs of one SYCL compile: a device pass for each target, a host pass, and the bundler. */
#pragma once

#include "daemon/driver/invocation.h"
#include "daemon/driver/job.h"

typedef struct {
    Jobs passes; /* the host's is the last */
    Job bundler;
    const char *header, *footer; /* the temporary files that the host pass includes */
    const char *unique_prefix;   /* random, and part of some names in those */
    const char *source, *object;
    const char *dependency_file; /* NULL for none */
    const char *warnings;        /* the driver's own */
} CompilePlan;

/* Asks the driver. Declines a list of any other shape. */
bool compile_plan_get(const Invocation *invocation, CompilePlan *plan, Error *err);
const Job *compile_plan_host_pass(const CompilePlan *plan);
/* The bundler's command, with its temporary files in the client's folder, and writing `output`.
 * `host_object` stands in for what the host pass writes, unless it is NULL. */
Strings compile_plan_bundling(const Invocation *invocation, const CompilePlan *plan,
                              const char *host_object, const char *output);
