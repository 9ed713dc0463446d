/* How the daemon divides its limit on open files, so that a low one slows it down and no more.
 *
 * About three eighths go to clients, as much to jobs, and an eighth to the batches of files that
 * clients open for us. With the usual limits, none of these bounds is ever reached. */
#pragma once

#include <stddef.h>

/* Each is at least 1. */
unsigned descriptors_client_limit(void);
unsigned descriptors_job_limit(void);

/* Room for a batch of at most `wanted` files, and at least one. It never waits. Any thread. */
size_t descriptors_claim(size_t wanted);
void descriptors_release(size_t claimed);
