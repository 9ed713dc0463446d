/* A circuit breaker for one kind of traffic to one remote.
 *
 * A bad remote may hold up one link, not each. So a failure begins a pause, during which nothing
 * is sent. The first lasts 10 s and each further one twice as long, up to 640 s; once the last has
 * been over for longer than that, they start again from 10 s. A pause that needs a probe does not
 * run out: when its time is up one caller may try the remote, and it is extended meanwhile.
 *
 * The caller gives the time, by a monotonic clock. One thread at a time. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* Start from zero, and set `needs_probe`. */
typedef struct {
    bool needs_probe; /* only breaker_close ends it */
    bool is_on;       /* begun and not ended, though its time may be up */
    unsigned count;   /* of recent pauses and extensions */
    int64_t until_ns;
    char cause[256];
} CircuitBreaker;

/* Whether traffic must wait. */
bool breaker_is_open(const CircuitBreaker *breaker, int64_t now_ns);
/* Returns false, and changes nothing, if it holds already. */
bool breaker_open(CircuitBreaker *breaker, const char *cause, int64_t now_ns);
void breaker_close(CircuitBreaker *breaker);
/* True if its time is up. It is then extended, so that the next caller gets false. */
bool breaker_claim_probe(CircuitBreaker *breaker, int64_t now_ns);
