#include "cache/remote/circuit_breaker.h"

#include "base/clock.h"

#include <stdio.h>

enum { DOUBLINGS = 6 };
#define FIRST_PAUSE_NS (10 * NS_PER_SECOND)
#define LONGEST_PAUSE_NS (FIRST_PAUSE_NS << DOUBLINGS)

static void extend(CircuitBreaker *breaker, int64_t now_ns)
{
    unsigned doublings = breaker->count < DOUBLINGS ? breaker->count : DOUBLINGS;
    breaker->until_ns = now_ns + (FIRST_PAUSE_NS << doublings);
    breaker->count++;
}

bool breaker_is_open(const CircuitBreaker *breaker, int64_t now_ns)
{
    return breaker->is_on && (breaker->needs_probe || now_ns < breaker->until_ns);
}

bool breaker_open(CircuitBreaker *breaker, const char *cause, int64_t now_ns)
{
    if (breaker_is_open(breaker, now_ns))
        return false;
    /* Trouble that has long been over does not count against it. */
    if (now_ns - breaker->until_ns > LONGEST_PAUSE_NS)
        breaker->count = 0;
    breaker->is_on = true;
    extend(breaker, now_ns);
    snprintf(breaker->cause, sizeof breaker->cause, "%s", cause);
    return true;
}

void breaker_close(CircuitBreaker *breaker)
{
    breaker->is_on = false;
}

bool breaker_claim_probe(CircuitBreaker *breaker, int64_t now_ns)
{
    if (!breaker->is_on || now_ns < breaker->until_ns)
        return false;
    extend(breaker, now_ns);
    return true;
}
