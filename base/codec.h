/* The one binary encoding of messages, records and keys: little-endian integers, and byte strings
 * as a u32 length, the bytes and a NUL. */
#pragma once

#include "base/text.h"

void put_u16(Buffer *out, uint16_t value);
void put_u32(Buffer *out, uint32_t value);
void put_u64(Buffer *out, uint64_t value);
void put_bytes(Buffer *out, Bytes bytes);
void put_text(Buffer *out, const char *text);
void put_strings(Buffer *out, const Strings *list);

/* After the first malformed field `failed` stays set and every read gives zero or "", so a
 * decoder checks once, at its end. Results point into the input. */
typedef struct {
    Bytes rest;
    bool failed;
} Reader;

Bytes get_raw(Reader *in, size_t size);
uint16_t get_u16(Reader *in);
uint32_t get_u32(Reader *in);
uint64_t get_u64(Reader *in);
/* A u32 that must be less than `limit`. */
uint32_t get_index(Reader *in, size_t limit);
/* A u32 count of items of at least `item_size` bytes, checked against what is left. */
uint32_t get_count(Reader *in, size_t item_size);
Bytes get_bytes(Reader *in);
const char *get_text(Reader *in);
Strings get_strings(Reader *in, Arena *arena);

enum { ENCODED_TEXT_MIN = 5 };
