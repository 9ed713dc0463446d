/* Encryption for a record that quotes what it was keyed by. Its secret is a digest of those same
 * fields, so only someone who already has them can read it. The record's checksum finds damage. */
#pragma once

#include "cache/digest.h"

/* `secret` is a SHA-256 digest. Both fail only when the library does. */
bool cipher_encrypt(const Digest *secret, Bytes plain, Arena *arena, Bytes *encrypted);
bool cipher_decrypt(const Digest *secret, Bytes encrypted, Arena *arena, Bytes *plain);
