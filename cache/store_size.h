/* What the store takes on the disk, and keeping that within its limit. The functions are for the
 * store's other parts, which do not hold its mutex. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

typedef struct Store Store;

/* Everything in its folder but the scratch files of running requests. */
uint64_t store_size(Store *store);
/* How long each of the two logs may grow: the daemon's, and the index's. */
uint64_t store_log_limit(const Store *store);

void store_keep_to_limit(Store *store);
/* Gives the space of deleted rows back to the file system. */
void store_shrink_index(Store *store);
