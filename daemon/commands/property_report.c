#include "daemon/commands/property_report.h"

#include "daemon/program/kernel_names.h"
#include "daemon/request/printing.h"

#include <inttypes.h>

typedef VEC(int64_t) Items;

static Items set_bits_of(Arena *arena, const Property *property)
{
    Items items = { 0 };
    for (uint64_t bit = 0; bit < property->bits; bit++)
        if (property->bytes.data[bit / 8] >> (bit % 8) & 1)
            vec_push(arena, &items, (int64_t)bit);
    return items;
}

/* The set bits of an argument mask; otherwise the array's elements. None for a number. */
static Items items_of(Arena *arena, const Property *property)
{
    Items items = { 0 };
    if (!property->bytes.data)
        return items;
    if (text_equal(property->set, SET_OMITTED_ARGUMENTS))
        return set_bits_of(arena, property);
    bool is_raw =
        text_equal(property->set, SET_SPEC_DEFAULTS) || property->bytes.size % sizeof(uint32_t);
    bool is_wide = text_ends_with(property->name, "_uint64_t");
    for (Reader in = { .rest = property->bytes }; in.rest.size && !in.failed;) {
        int64_t item;
        if (is_raw)
            item = (unsigned char)*get_raw(&in, 1).data;
        else if (is_wide)
            item = (int64_t)get_u64(&in);
        else
            item = (int32_t)get_u32(&in);
        vec_push(arena, &items, item);
    }
    return items;
}

/* A specialization constant has three items for each of its parts. */
static void describe_part_field(Buffer *text, size_t position, int64_t item)
{
    enum { ID, OFFSET, SIZE, FIELDS };
    size_t field = position % FIELDS;
    if (field == ID && item < 0)
        buffer_add_text(text, " (padding");
    else if (field == ID)
        buffer_printf(text, " (id %" PRId64, item);
    else if (field == OFFSET)
        buffer_printf(text, ", offset %" PRId64, item);
    else
        buffer_printf(text, ", size %" PRId64 ")", item);
}

static void describe_items(Buffer *text, const Property *property, const Items *items)
{
    static const char *const aspects[] = { [1] = "cpu",  [2] = "gpu",  [3] = "accelerator",
                                           [5] = "fp16", [6] = "fp64", [28] = "atomic64" };
    if (text_equal(property->set, SET_DEVICE_GLOBALS) && items->count == 2) {
        buffer_printf(text, " %" PRId64 " bytes, %s", items->items[0],
                      items->items[1] ? "in the image" : "behind a pointer");
        return;
    }
    if (text_equal(property->set, SET_OMITTED_ARGUMENTS))
        buffer_printf(text, " of %" PRIu64 " arguments, omits", property->bits);
    for (size_t i = 0; i < items->count; i++) {
        int64_t item = items->items[i];
        if (text_equal(property->set, SET_SPEC_CONSTANTS))
            describe_part_field(text, i, item);
        else if (text_equal(property->name, "aspects") && (uint64_t)item < COUNT_OF(aspects)
                 && aspects[item])
            buffer_printf(text, " %s", aspects[item]);
        else if (text_equal(property->set, SET_SPEC_DEFAULTS))
            buffer_printf(text, " %02" PRIx64, item);
        else
            buffer_printf(text, " %" PRId64, item);
    }
    if (!items->count)
        buffer_add_text(text, " none");
}

const char *property_report_value(Arena *arena, const Property *property)
{
    if (!property->bytes.data)
        return text_format(arena, "%" PRId32, (int32_t)property->number);
    if (text_equal(property->name, PROPERTY_COMPILE_TARGET))
        return arena_copy(arena, property->bytes.data, property->bytes.size);
    Buffer text = { .arena = arena };
    Items items = items_of(arena, property);
    describe_items(&text, property, &items);
    return text_after(buffer_text(&text), " ");
}

const char *property_report_text(Arena *arena, const char *text)
{
    Properties properties = { .arena = arena };
    Buffer report = { .arena = arena };
    const char *set = "";
    if (!properties_parse(text, &properties))
        return "";
    vec_each (property, &properties.list) {
        if (!text_equal(property->set, set))
            buffer_printf(&report, "  [%s]\n", property->set);
        set = property->set;
        buffer_printf(&report, "    %s: %s\n", demangle(arena, property->name),
                      property_report_value(arena, property));
    }
    return buffer_text(&report);
}

json_t *property_report_json(Arena *arena, const char *text)
{
    Properties properties = { .arena = arena };
    json_t *sets = json_object();
    if (!properties_parse(text, &properties))
        return sets;
    vec_each (property, &properties.list) {
        if (!json_object_get(sets, property->set))
            json_object_set_new(sets, property->set, json_object());
        json_t *value = property->bytes.data ? json_array() : json_integer(property->number);
        Items items = items_of(arena, property);
        vec_each (item, &items)
            json_array_append_new(value, json_integer(*item));
        json_object_set_new(json_object_get(sets, property->set), property->name, value);
    }
    return sets;
}
