#include "proto/engine/properties.h"

/* No library has this variant of base64. */
static const char alphabet[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";

static void add(Properties *properties, Property property)
{
    property.name = text_copy(properties->arena, property.name);
    vec_push(properties->arena, &properties->list, property);
}

void properties_add_number(Properties *properties, const char *set, const char *name,
                           uint32_t number)
{
    add(properties, (Property){ .set = set, .name = name, .number = number });
}

void properties_add_bits(Properties *properties, const char *set, const char *name, Bytes bytes,
                         uint64_t bits)
{
    add(properties, (Property){ .set = set, .name = name, .bytes = bytes, .bits = bits });
}

void properties_add_bytes(Properties *properties, const char *set, const char *name, Bytes bytes)
{
    properties_add_bits(properties, set, name, bytes, (uint64_t)bytes.size * 8);
}

static void add_base64(Buffer *text, const Property *property)
{
    Buffer raw = { .arena = text->arena };
    put_u64(&raw, property->bits);
    buffer_add(&raw, property->bytes.data, property->bytes.size);
    unsigned pending = 0, count = 0;
    for (size_t i = 0; i < raw.size; i++) {
        pending |= (unsigned)(unsigned char)raw.data[i] << count;
        for (count += 8; count >= 6; count -= 6, pending >>= 6)
            buffer_add_char(text, alphabet[pending & 63]);
    }
    if (count)
        buffer_add_char(text, alphabet[pending & 63]);
}

const char *properties_format(const Properties *properties)
{
    Buffer text = { .arena = properties->arena };
    Strings sets = { 0 };
    vec_each (property, &properties->list)
        strings_add_once(properties->arena, &sets, property->set);
    vec_each (set, &sets) {
        buffer_printf(&text, "[%s]\n", *set);
        vec_each (property, &properties->list) {
            if (!text_equal(property->set, *set))
                continue;
            if (property->bytes.data) {
                buffer_printf(&text, "%s=2|", property->name);
                add_base64(&text, property);
            } else {
                buffer_printf(&text, "%s=1|%u", property->name, property->number);
            }
            buffer_add_char(&text, '\n');
        }
    }
    return buffer_text(&text);
}

static bool parse_base64(Arena *arena, const char *text, Property *property)
{
    Buffer raw = { .arena = arena };
    for (unsigned pending = 0, count = 0; *text && *text != '='; text++) {
        const char *digit = strchr(alphabet, *text);
        if (!digit)
            return false;
        pending |= (unsigned)(digit - alphabet) << count;
        for (count += 6; count >= 8; count -= 8, pending >>= 8)
            buffer_add_char(&raw, (char)(pending & 255));
    }
    Reader in = { .rest = buffer_bytes(&raw) };
    property->bits = get_u64(&in);
    property->bytes = get_raw(&in, property->bits / 8 + (property->bits % 8 != 0));
    return !in.failed;
}

bool properties_parse(const char *text, Properties *properties)
{
    Arena *arena = properties->arena;
    Strings lines = text_split(arena, text, "\r\n");
    const char *set = NULL;
    vec_each (line, &lines) {
        const char *equals = strchr(*line, '=');
        if (**line == '[' && text_ends_with(*line, "]")) {
            set = arena_copy(arena, *line + 1, strlen(*line) - 2);
            continue;
        }
        if (!set || !equals)
            return false;
        Property property = { .set = set,
                              .name = arena_copy(arena, *line, (size_t)(equals - *line)) };
        if (text_starts_with(equals, "=1|"))
            property.number = (uint32_t)strtoul(equals + 3, NULL, 10);
        else if (!text_starts_with(equals, "=2|") || !parse_base64(arena, equals + 3, &property))
            return false;
        vec_push(arena, &properties->list, property);
    }
    return true;
}
