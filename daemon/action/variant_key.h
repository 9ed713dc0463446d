/* The step from one variant to the next, for those who walk a chain without a request. */
#pragma once

#include "cache/digest.h"

/* Where to look next, when the result at `key` needs another state than the seeker's `state`. */
Digest variant_key_after(const Digest *key, const Digest *state, Arena *arena);
