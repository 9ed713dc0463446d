#include "base/bytes.h"

#include <stdio.h>
#include <string.h>

Bytes bytes_of(const char *text)
{
    return (Bytes){ text, strlen(text) };
}

bool bytes_equal(Bytes a, Bytes b)
{
    return a.size == b.size && (a.size == 0 || memcmp(a.data, b.data, a.size) == 0);
}

bool bytes_start_with(Bytes bytes, const char *prefix)
{
    size_t size = strlen(prefix);
    return bytes.size >= size && bytes_equal((Bytes){ bytes.data, size }, bytes_of(prefix));
}

bool bytes_contain(Bytes bytes, const char *part)
{
    return memmem(bytes.data, bytes.size, part, strlen(part)) != NULL;
}

bool bytes_slice(Bytes bytes, size_t offset, size_t size, Bytes *slice)
{
    if (!bytes.data || offset > bytes.size || size > bytes.size - offset)
        return false;
    *slice = (Bytes){ bytes.data + offset, size };
    return true;
}

Bytes bytes_without_bom(Bytes text)
{
    return bytes_start_with(text, "\xEF\xBB\xBF") ? (Bytes){ text.data + 3, text.size - 3 } : text;
}

static char *extend(Buffer *buffer, size_t size)
{
    if (!buffer->data || buffer->size + size >= buffer->capacity) {
        size_t needed = buffer->size + size + 1, doubled = buffer->capacity * 2 + 64;
        buffer->capacity = needed > doubled ? needed : doubled;
        char *grown = arena_alloc(buffer->arena, 1, buffer->capacity);
        if (buffer->data)
            memcpy(grown, buffer->data, buffer->size);
        buffer->data = grown;
    }
    char *added = buffer->data + buffer->size;
    buffer->size += size;
    buffer->data[buffer->size] = '\0';
    return added;
}

void buffer_add(Buffer *buffer, const void *data, size_t size)
{
    if (size)
        memcpy(extend(buffer, size), data, size);
}

void buffer_add_char(Buffer *buffer, char c)
{
    *extend(buffer, 1) = c;
}

void buffer_add_text(Buffer *buffer, const char *text)
{
    buffer_add(buffer, text, strlen(text));
}

void buffer_vprintf(Buffer *buffer, const char *format, va_list args)
{
    char small[256];
    va_list again;
    va_copy(again, args);
    int size = vsnprintf(small, sizeof small, format, args);
    if (size >= (int)sizeof small)
        vsnprintf(extend(buffer, (size_t)size), (size_t)size + 1, format, again);
    else if (size > 0)
        buffer_add(buffer, small, (size_t)size);
    va_end(again);
}

void buffer_printf(Buffer *buffer, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    buffer_vprintf(buffer, format, args);
    va_end(args);
}

void buffer_align(Buffer *buffer, size_t alignment)
{
    while (buffer->size % alignment)
        buffer_add_char(buffer, '\0');
}

Bytes buffer_bytes(const Buffer *buffer)
{
    return (Bytes){ buffer_text(buffer), buffer->size };
}

const char *buffer_text(const Buffer *buffer)
{
    return buffer->data ? buffer->data : "";
}
