/* An action's key: the digest of named, length-prefixed fields. A key holds content only: no
 * path, time or job count, unless it reaches the output. */
#pragma once

#include "cache/digest.h"

typedef struct {
    DigestAlgorithm algorithm;
    Buffer fields;
} Key;

/* `kind` keeps apart actions that happen to have the same fields. */
Key key_start(Arena *arena, DigestAlgorithm algorithm, const char *kind);
/* For results that our own code shapes. The build's identity stands in for a version number,
 * which someone would one day forget to raise. */
void key_own_code(Key *key);
/* For results that are made for the processor that they are made on. */
void key_host_cpu(Key *key);
void key_bytes(Key *key, const char *name, Bytes value);
void key_text(Key *key, const char *name, const char *value);
void key_number(Key *key, const char *name, uint64_t value);
void key_digest(Key *key, const char *name, const Digest *value);
void key_strings(Key *key, const char *name, const Strings *values);
Digest key_finish(const Key *key);
