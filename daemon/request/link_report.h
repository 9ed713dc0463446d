/* What one link was given and what it did, kept so that `syclink explain` can tell. Any thread. */
#pragma once

#include "base/protobuf.h"
#include "cache/notes.pb-c.h"

#include <pthread.h>

typedef VEC(KeyInput) KeyInputs;

/* The first of that kind and name, or NULL. */
const KeyInput *key_inputs_find(const KeyInputs *key_inputs, const char *kind, const char *name);

typedef struct {
    Arena *arena;
    pthread_mutex_t mutex;
    int64_t started_ns;
    const char *output, *outcome;
    bool is_of_compile;   /* and of no link */
    bool was_built_ahead; /* it hit, after a link ahead of the build */
    const char *object;   /* the digest of what a compile has written, or "" */
    uint64_t duration_us;
    bool asks_driver; /* so the key inputs that come are the driver's */
    KeyInputs key_inputs;
    Strings remarks;
    Strings archived_code; /* digests, by which a compile knows the links that use its object */
    VEC(Span) spans;
    VEC(Tally) tallies;
} LinkReport;

void report_start(LinkReport *report, Arena *arena);
/* The strings must live as long as the arena. */
void report_add_key_input(LinkReport *report, const char *kind, const char *name,
                          const char *value);
/* For a value that comes from a variable, and so is kept only as a digest. */
void report_add_digest(LinkReport *report, const char *kind, const char *name, const char *value);
void report_add_remark(LinkReport *report, const char *remark);
/* Whether one starts so. No thread may still add to the report. */
bool report_has_remark(const LinkReport *report, const char *start);
/* Something that ran from `started_ns` until now. */
void report_add_span(LinkReport *report, const char *kind, const char *label, int64_t started_ns);
void report_count(LinkReport *report, const char *kind, bool reused);
/* Whether the link ended before we knew what it depends on. */
bool report_lacks_key_inputs(const LinkReport *report);

/* Keeps the key inputs of `before`, the last note on the same output or NULL, to compare with. */
Bytes report_encode(const LinkReport *report, const ReportNote *before);
/* False if `note` is NULL or empty. `earlier` has no items when there was no earlier link. */
bool report_decode(const ReportNote *note, Arena *arena, LinkReport *report, KeyInputs *earlier);
