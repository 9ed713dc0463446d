#include "base/codec.h"

#include <endian.h>

static void put_integer(Buffer *out, uint64_t value, size_t size)
{
    uint64_t little = htole64(value);
    buffer_add(out, &little, size);
}

void put_u16(Buffer *out, uint16_t value)
{
    put_integer(out, value, sizeof value);
}

void put_u32(Buffer *out, uint32_t value)
{
    put_integer(out, value, sizeof value);
}

void put_u64(Buffer *out, uint64_t value)
{
    put_integer(out, value, sizeof value);
}

void put_bytes(Buffer *out, Bytes bytes)
{
    put_u32(out, (uint32_t)bytes.size);
    buffer_add(out, bytes.data, bytes.size);
    buffer_add_char(out, '\0');
}

void put_text(Buffer *out, const char *text)
{
    put_bytes(out, bytes_of(text));
}

void put_strings(Buffer *out, const Strings *list)
{
    put_u32(out, (uint32_t)list->count);
    vec_each (item, list)
        put_text(out, *item);
}

Bytes get_raw(Reader *in, size_t size)
{
    Bytes raw;
    if (in->failed || !bytes_slice(in->rest, 0, size, &raw)) {
        in->failed = true;
        return bytes_of("");
    }
    in->rest = (Bytes){ raw.data + size, in->rest.size - size };
    return raw;
}

static uint64_t get_integer(Reader *in, size_t size)
{
    uint64_t little = 0;
    Bytes raw = get_raw(in, size);
    if (raw.size == size)
        memcpy(&little, raw.data, size);
    return le64toh(little);
}

uint16_t get_u16(Reader *in)
{
    return (uint16_t)get_integer(in, sizeof(uint16_t));
}

uint32_t get_u32(Reader *in)
{
    return (uint32_t)get_integer(in, sizeof(uint32_t));
}

uint64_t get_u64(Reader *in)
{
    return get_integer(in, sizeof(uint64_t));
}

uint32_t get_index(Reader *in, size_t limit)
{
    uint32_t index = get_u32(in);
    in->failed |= index >= limit;
    return in->failed ? 0 : index;
}

uint32_t get_count(Reader *in, size_t item_size)
{
    uint32_t count = get_u32(in);
    in->failed |= count > in->rest.size / item_size;
    return in->failed ? 0 : count;
}

Bytes get_bytes(Reader *in)
{
    size_t size = get_u32(in);
    Bytes raw = get_raw(in, size + 1);
    in->failed = in->failed || raw.data[size] != '\0';
    return in->failed ? bytes_of("") : (Bytes){ raw.data, size };
}

const char *get_text(Reader *in)
{
    Bytes bytes = get_bytes(in);
    in->failed |= strlen(bytes.data) != bytes.size;
    return in->failed ? "" : bytes.data;
}

Strings get_strings(Reader *in, Arena *arena)
{
    size_t count = get_count(in, ENCODED_TEXT_MIN);
    if (!count)
        return (Strings){ 0 };
    Strings list = { arena_array(arena, const char *, count + 1), count, count + 1 };
    for (size_t i = 0; i < count; i++)
        list.items[i] = get_text(in);
    return list;
}
