/* For property tests, which try many seeds and name the one that fails. */
#pragma once

#include "tests/unit/unit.h"

enum { SEEDS = 2000 };

#define check(seed, condition)                                                                     \
    do {                                                                                           \
        if (!(condition))                                                                          \
            fail_msg("seed %u: %s", (seed), #condition);                                           \
    } while (0)

/* A linear congruential generator, so that a seed means the same with every libc. */
static inline uint32_t draw(uint64_t *random, uint32_t limit)
{
    *random = *random * UINT64_C(6364136223846793005) + UINT64_C(1442695040888963407);
    return (uint32_t)(*random >> 33) % limit;
}
