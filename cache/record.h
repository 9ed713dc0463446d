/* What is kept of a finished action. */
#pragma once

#include "cache/digest.h"

typedef struct {
    VEC(BlobId) outputs;
    Bytes metadata;   /* small results, in a form that the action's kind defines */
    Bytes transcript; /* diagnostics, printed again on a hit */
    uint64_t cost_us; /* how long the work took */
} Record;

/* The encoding names the key and ends in a checksum, so a damaged or misfiled one is refused. */
Bytes record_encode(const Record *record, const Digest *key, Arena *arena);
/* The record points into `encoded`. */
bool record_decode(Bytes encoded, const Digest *key, Arena *arena, Record *record);
