/* Content digests. Each carries its algorithm, so that both kinds can share a store. */
#pragma once

#include "base/codec.h"

typedef enum { DIGEST_XXH3 = 1, DIGEST_SHA256 = 2 } DigestAlgorithm;

enum { DIGEST_MAX_SIZE = 32 };

typedef struct {
    uint8_t algorithm;
    uint8_t value[DIGEST_MAX_SIZE]; /* padded with zeros */
} Digest;

typedef struct {
    char text[2 * DIGEST_MAX_SIZE + 1];
} DigestHex;

/* A digest and the size of what it stands for. */
typedef struct {
    Digest digest;
    uint64_t size;
} BlobId;

Digest digest_of(DigestAlgorithm algorithm, Bytes content);
/* Hashes a file from its start, and writes what it read to `copy_to` unless that is -1.
 * Leaves the cause of a failure in errno. */
bool digest_of_file(DigestAlgorithm algorithm, int fd, int copy_to, BlobId *id);

/* For content that comes in pieces. Ending a hasher frees it. */
typedef struct Hasher Hasher;
Hasher *hasher_create(DigestAlgorithm algorithm);
void hasher_add(Hasher *hasher, Bytes bytes);
Digest hasher_end(Hasher *hasher);

bool digest_equal(const Digest *a, const Digest *b);
/* The algorithm's number and the value, without padding. */
Bytes digest_bytes(const Digest *digest);
bool digest_from_bytes(Bytes bytes, Digest *digest);
DigestHex digest_hex(const Digest *digest);
/* The length tells the algorithm. */
bool digest_from_hex(const char *text, Digest *digest);

void put_digest(Buffer *out, const Digest *digest);
Digest get_digest(Reader *in);
