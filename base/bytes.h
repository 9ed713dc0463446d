/* A view of bytes, and a growing buffer of them. */
#pragma once

#include "base/arena.h"
#include "base/error.h"

#include <stdarg.h>

typedef struct {
    const char *data;
    size_t size;
} Bytes;

Bytes bytes_of(const char *text);
bool bytes_equal(Bytes a, Bytes b);
bool bytes_start_with(Bytes bytes, const char *prefix);
bool bytes_contain(Bytes bytes, const char *part);
/* False when the range does not lie inside `bytes`. */
bool bytes_slice(Bytes bytes, size_t offset, size_t size, Bytes *slice);
Bytes bytes_without_bom(Bytes text);

/* Start one as { .arena = arena }. The data always has a NUL after it. */
typedef struct {
    Arena *arena;
    char *data;
    size_t size, capacity;
} Buffer;

void buffer_add(Buffer *buffer, const void *data, size_t size);
void buffer_add_char(Buffer *buffer, char c);
void buffer_add_text(Buffer *buffer, const char *text);
PRINTF_LIKE(2) void buffer_printf(Buffer *buffer, const char *format, ...);
void buffer_vprintf(Buffer *buffer, const char *format, va_list args);
/* Adds zeros up to a multiple of `alignment`. */
void buffer_align(Buffer *buffer, size_t alignment);
Bytes buffer_bytes(const Buffer *buffer);
const char *buffer_text(const Buffer *buffer);
