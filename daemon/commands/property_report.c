#include "daemon/commands/property_report.h"

#include "daemon/program/demangle.h"
#include "daemon/request/report.h"
#include "proto/engine/properties.h"

#include <inttypes.h>

typedef VEC(int64_t) Items;

/* The set bits of an argument mask; otherwise the array's elements. */
static Items items_of(Arena *arena, const Property *property)
{
    Items items = { 0 };
    bool is_mask = text_equal(property->set, SET_OMITTED_ARGUMENTS);
    for (uint64_t bit = 0; is_mask && property->bytes.data && bit < property->bits; bit++)
        if (property->bytes.data[bit / 8] >> (bit % 8) & 1)
            vec_push(arena, &items, (int64_t)bit);
    bool is_raw =
        text_equal(property->set, SET_SPEC_DEFAULTS) || property->bytes.size % sizeof(uint32_t);
    for (Reader in = { .rest = property->bytes }; !is_mask && in.rest.size && !in.failed;)
        vec_push(arena, &items,
                 is_raw ? (unsigned char)*get_raw(&in, 1).data
                 : text_ends_with(property->name, "_uint64_t") ? (int64_t)get_u64(&in)
                                                               : (int32_t)get_u32(&in));
    return items;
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
        static const char *const parts[] = { " (id %" PRId64, ", offset %" PRId64,
                                             ", size %" PRId64 ")" };
        if (text_equal(property->set, SET_SPEC_CONSTANTS))
            buffer_printf(text, i % 3 || item >= 0 ? parts[i % 3] : " (padding", item);
        else if (text_equal(property->name, "aspects") && (uint64_t)item < COUNT_OF(aspects)
                 && aspects[item])
            buffer_printf(text, " %s", aspects[item]);
        else
            buffer_printf(
                text, text_equal(property->set, SET_SPEC_DEFAULTS) ? " %02" PRIx64 : " %" PRId64,
                item);
    }
    if (!items->count)
        buffer_add_text(text, " none");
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
            buffer_printf(&report, "  [%s]\n", set = property->set);
        buffer_printf(&report, "    %s:", demangle(arena, property->name));
        Items items = items_of(arena, property);
        if (property->bytes.data)
            describe_items(&report, property, &items);
        else
            buffer_printf(&report, " %" PRId32, (int32_t)property->number);
        buffer_add_char(&report, '\n');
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
