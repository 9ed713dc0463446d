/* The new offload driver has one job for the whole link, clang-linker-wrapper, which decides as it
 * goes what tools to run. So it runs in the client, and pauses at each of them. What we recognise
 * becomes a cached action, whose output we put where the wrapper expects it. The rest it runs. */
#pragma once

#include "daemon/graph/host_jobs.h"

/* Where some of the device work was done without us, *uncached says why; it is otherwise left as it
 * is. A job that fails is ERR_TOOL. */
bool linker_wrapper_run(Host *host, const Job *job, const char **uncached, Error *err);
