/* What one link was given and what it did, kept so that `syclink explain` can tell. Any thread. */
#pragma once

#include "base/codec.h"

#include <pthread.h>

/* Something that decides the link: an input, an option or a tool. */
typedef struct {
    const char *kind, *name, *value;
} Factor;

typedef struct {
    const char *kind, *label;
    uint64_t start_us, duration_us; /* from the start of the request */
} Span;

typedef struct {
    const char *kind;
    uint32_t built, reused;
} Tally;

typedef VEC(Factor) Factors;

/* The first of that kind and name, or NULL. */
const Factor *factors_find(const Factors *factors, const char *kind, const char *name);

typedef struct {
    Arena *arena;
    pthread_mutex_t mutex;
    int64_t started_ns;
    const char *output, *outcome;
    uint64_t duration_us;
    Factors factors;
    Strings remarks;
    Strings archived_code; /* digests, by which a compile knows the links that use its object */
    VEC(Span) spans;
    VEC(Tally) tallies;
} Journal;

void journal_start(Journal *journal, Arena *arena);
/* The strings must live as long as the arena. */
void journal_add_factor(Journal *journal, const char *kind, const char *name, const char *value);
/* For a value that comes from a variable, and so is kept only as a digest. */
void journal_add_digest(Journal *journal, const char *kind, const char *name, const char *value);
void journal_add_remark(Journal *journal, const char *remark);
/* Something that ran from `started_ns` until now. */
void journal_add_span(Journal *journal, const char *kind, const char *label, int64_t started_ns);
void journal_count(Journal *journal, const char *kind, bool reused);
/* Whether the link ended before we knew what it depends on. */
bool journal_lacks_factors(const Journal *journal);

/* Keeps the factors of `previous`, the last encoding for the same output, to compare with. */
Bytes journal_encode(const Journal *journal, Bytes previous);
/* `earlier` has no items when there was no earlier link. */
bool journal_decode(Bytes encoded, Arena *arena, Journal *journal, Factors *earlier);
