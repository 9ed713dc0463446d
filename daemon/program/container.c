#include "daemon/program/container.h"

enum { HEADER_SIZE = 32, ENTRY_SIZE = 40, ALIGNMENT = 8, OFFLOAD_KIND_SYCL = 8, STRING_LIMIT = 64 };
enum { USUAL_PAIRS = 4, FLAG_NO_IMAGE = 1 };

static size_t aligned(size_t size)
{
    return (size + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT;
}

static size_t pair_size(uint32_t version)
{
    return (version == 1 ? 2 : 3) * sizeof(uint64_t);
}

static Bytes encode_symbols(const FileImage *entry, Arena *arena)
{
    if (entry->version == 1)
        return bytes_of(strings_join(arena, &entry->kernels, "\n"));
    Buffer table = { .arena = arena }, names = { .arena = arena };
    put_u32(&table, (uint32_t)entry->kernels.count);
    size_t names_offset = (1 + 2 * entry->kernels.count) * sizeof(uint32_t);
    vec_each (name, &entry->kernels) {
        put_u32(&table, (uint32_t)(names_offset + names.size));
        put_u32(&table, (uint32_t)strlen(*name));
        buffer_add(&names, *name, strlen(*name) + 1);
    }
    buffer_add(&table, names.data, names.size);
    return buffer_bytes(&table);
}

/* The keys and values of all entries, and the maps that point at them. */
typedef struct {
    Buffer maps, strings;
    size_t strings_offset;
} StringTable;

static void add_pair(StringTable *table, uint32_t version, Bytes key, Bytes value)
{
    put_u64(&table->maps, table->strings_offset + table->strings.size);
    buffer_add(&table->strings, key.data, key.size);
    buffer_add_char(&table->strings, '\0');
    /* The runtime reads the table of symbols in place. */
    buffer_align(&table->strings, sizeof(uint32_t));
    put_u64(&table->maps, table->strings_offset + table->strings.size);
    buffer_add(&table->strings, value.data, value.size);
    buffer_add_char(&table->strings, '\0');
    if (version > 1)
        put_u64(&table->maps, value.size);
}

static void add_strings(StringTable *table, const FileImage *entry)
{
    LOCAL_ARENA(arena);
    add_pair(table, entry->version, bytes_of("triple"), bytes_of(entry->triple));
    add_pair(table, entry->version, bytes_of("arch"), bytes_of(entry->arch));
    add_pair(table, entry->version, bytes_of("symbols"), encode_symbols(entry, arena));
    add_pair(table, entry->version, bytes_of("properties"), bytes_of(entry->properties));
    vec_each (pair, &entry->strings) {
        Bytes key = { *pair, strcspn(*pair, "=") };
        add_pair(table, entry->version, key, bytes_of(*pair + key.size + 1));
    }
}

static size_t map_size(const FileImage *entry)
{
    return (USUAL_PAIRS + entry->strings.count) * pair_size(entry->version);
}

static void put_entry(Buffer *out, const FileImage *entry, uint64_t map_offset,
                      uint64_t image_offset)
{
    put_u16(out, entry->image_kind);
    put_u16(out, entry->offload_kind ? entry->offload_kind : OFFLOAD_KIND_SYCL);
    put_u32(out, 0);
    put_u64(out, map_offset);
    put_u64(out, USUAL_PAIRS + entry->strings.count);
    put_u64(out, image_offset);
    put_u64(out, entry->code.size);
}

Bytes container_head(const FileImage *entries, size_t count, Arena *arena)
{
    uint32_t version = entries->version;
    size_t maps_offset = HEADER_SIZE + count * ENTRY_SIZE;
    StringTable table = { .maps.arena = arena,
                          .strings.arena = arena,
                          .strings_offset = maps_offset };
    for (size_t i = 0; i < count; i++)
        table.strings_offset += map_size(&entries[i]);
    for (size_t i = 0; i < count; i++)
        add_strings(&table, &entries[i]);
    buffer_align(&table.strings, ALIGNMENT);

    Buffer rows = { .arena = arena };
    uint64_t end = table.strings_offset + table.strings.size;
    for (size_t i = 0; i < count; i++) {
        put_entry(&rows, &entries[i], maps_offset, end);
        maps_offset += map_size(&entries[i]);
        end += aligned(entries[i].code.size);
    }

    Buffer head = { .arena = arena };
    buffer_add_text(&head, CONTAINER_MAGIC);
    put_u32(&head, version);
    put_u64(&head, end);
    put_u64(&head, HEADER_SIZE);
    put_u64(&head, version == 1 ? ENTRY_SIZE : count);
    buffer_add(&head, rows.data, rows.size);
    buffer_add(&head, table.maps.data, table.maps.size);
    buffer_add(&head, table.strings.data, table.strings.size);
    return buffer_bytes(&head);
}

Bytes container_padding(size_t image_size)
{
    static const char zeros[ALIGNMENT];
    return (Bytes){ zeros, aligned(image_size) - image_size };
}

static Reader reader_at(Bytes content, uint64_t offset)
{
    Reader in = { .failed = true };
    if (offset <= content.size)
        in.failed = !bytes_slice(content, offset, content.size - offset, &in.rest);
    return in;
}

static bool terminated_text(Bytes content, uint64_t offset, Bytes *text)
{
    Reader in = reader_at(content, offset);
    const char *end = in.failed ? NULL : memchr(in.rest.data, '\0', in.rest.size);
    if (end)
        *text = (Bytes){ in.rest.data, (size_t)(end - in.rest.data) };
    return end;
}

static bool decode_symbols(Bytes value, Arena *arena, FileImage *entry)
{
    if (entry->version == 1) {
        entry->kernels = text_split(arena, value.data, "\n");
        return true;
    }
    Reader in = { .rest = value };
    size_t total = 0;
    for (size_t count = get_count(&in, 2 * sizeof(uint32_t)); count; count--) {
        uint32_t offset = get_u32(&in);
        uint32_t size = get_u32(&in);
        Bytes name;
        /* Names that overlap could otherwise ask for any amount of memory. */
        total += size;
        if (total > value.size || !bytes_slice(value, offset, size, &name))
            return false;
        vec_push(arena, &entry->kernels, arena_copy(arena, name.data, name.size));
    }
    return !in.failed;
}

/* Version 1 ends a value with a NUL; version 2 has its size in the map. */
static bool read_value(Bytes container, Reader *map, uint32_t version, Bytes *value)
{
    uint64_t offset = get_u64(map);
    if (version == 1)
        return terminated_text(container, offset, value);
    uint64_t size = get_u64(map);
    return bytes_slice(container, offset, size, value);
}

static bool parse_pair(Bytes container, Reader *map, Arena *arena, FileImage *entry)
{
    uint64_t key_offset = get_u64(map);
    Bytes key, value;
    if (!terminated_text(container, key_offset, &key)
        || !read_value(container, map, entry->version, &value))
        return false;
    if (text_equal(key.data, "triple"))
        entry->triple = arena_copy(arena, value.data, value.size);
    else if (text_equal(key.data, "arch"))
        entry->arch = arena_copy(arena, value.data, value.size);
    else if (text_equal(key.data, "properties"))
        entry->properties = arena_copy(arena, value.data, value.size);
    else if (!text_equal(key.data, "symbols"))
        vec_push(arena, &entry->strings,
                 text_format(arena, "%s=%.*s", key.data, (int)value.size, value.data));
    else if (!decode_symbols(value, arena, entry))
        return false;
    return !map->failed;
}

static bool parse_entry(Bytes container, Reader *in, Arena *arena, FileImage *entry,
                        uint32_t *flags)
{
    entry->image_kind = get_u16(in);
    entry->offload_kind = get_u16(in);
    *flags = get_u32(in);
    Reader map = reader_at(container, get_u64(in));
    uint64_t pairs = get_u64(in), image_offset = get_u64(in), image_size = get_u64(in);
    if (in->failed || pairs > STRING_LIMIT
        || !bytes_slice(container, image_offset, image_size, &entry->code))
        return false;
    for (uint64_t i = 0; i < pairs; i++)
        if (!parse_pair(container, &map, arena, entry))
            return false;
    return true;
}

static bool parse_one(Bytes *rest, Arena *arena, FileImages *entries, Error *err)
{
    Reader header = { .rest = *rest };
    if (!bytes_equal(get_raw(&header, strlen(CONTAINER_MAGIC)), bytes_of(CONTAINER_MAGIC)))
        return fail(err, ERR_INPUT, "it is not an offload container");
    uint32_t version = get_u32(&header);
    uint64_t size = get_u64(&header), entries_offset = get_u64(&header), count = get_u64(&header);
    Bytes container;
    if (header.failed || size < HEADER_SIZE || !bytes_slice(*rest, 0, size, &container))
        return fail(err, ERR_INPUT, "its offload container is cut short");
    if (version != 1 && version != 2)
        return fail(err, ERR_INPUT, "its offload container has version %u, not 1 or 2", version);
    Reader in = reader_at(container, entries_offset);
    /* Version 1 has one entry, and its size in place of the count. */
    if (version == 1)
        count = 1;
    for (; count; count--) {
        FileImage entry = file_image_of(bytes_of(""));
        entry.version = version;
        uint32_t flags;
        if (!parse_entry(container, &in, arena, &entry, &flags))
            return fail(err, ERR_INPUT, "its offload container is damaged");
        /* Version 2 may have entries that hold strings only. */
        if (version == 1 || !(flags & FLAG_NO_IMAGE))
            vec_push(arena, entries, entry);
    }
    *rest = reader_at(*rest, size).rest;
    return true;
}

bool container_parse(Bytes content, Arena *arena, FileImages *entries, Error *err)
{
    do {
        if (!parse_one(&content, arena, entries, err))
            return false;
        /* A linker may pad between the sections that it joins. */
        while (content.size && !*content.data)
            content = (Bytes){ content.data + 1, content.size - 1 };
    } while (content.size);
    return true;
}
