/* An image's properties are of three sorts. Some name one of its kernels. Some name a thing that
 * any image may share, such as a device global, and so belong to the program. All others, known or
 * not, say what the image needs, and so count for each of its kernels. */
#include "daemon/commands/traits.h"

#include "base/map.h"
#include "cache/digest.h"
#include "daemon/commands/property_report.h"
#include "daemon/program/demangle.h"

#include <inttypes.h>

typedef struct {
    Arena *arena;
    Traits traits;
    const char *target; /* of the image that is being read */
} Collector;

static void add(Collector *collector, const char *kernel, const char *property, const char *value)
{
    vec_push(collector->arena, &collector->traits,
             (Trait){ collector->target, kernel, property, value });
}

/* A variable that is private to its file has a prefix, which each compile draws at random. */
static const char *without_unique_prefix(const char *name)
{
    const char *end = text_starts_with(name, "uid") ? strstr(name, "___") : NULL;
    return end ? end + strlen("___") : name;
}

static const char *full_name(Arena *arena, const Property *property)
{
    return text_format(arena, "%s/%s", property->set,
                       demangle(arena, without_unique_prefix(property->name)));
}

/* Each image numbers its constants anew, and has their default values one after another. A constant
 * is a list of parts, each an id, an offset and a size. Padding has no id, and no meaning. */
static void add_spec_constant(Collector *collector, const Property *constant, Reader *defaults)
{
    Buffer text = { .arena = collector->arena };
    uint32_t end = 0;
    for (Reader parts = { .rest = constant->bytes }; parts.rest.size && !parts.failed;) {
        bool is_padding = get_u32(&parts) == UINT32_MAX;
        uint32_t offset = get_u32(&parts), size = get_u32(&parts);
        get_raw(defaults, offset - end);
        Bytes value = get_raw(defaults, size);
        end = offset + size;
        if (is_padding)
            continue;
        buffer_printf(&text, "%" PRIu32 " bytes at %" PRIu32 " with the default", size, offset);
        for (size_t i = 0; i < value.size; i++)
            buffer_printf(&text, " %02x", (unsigned char)value.data[i]);
        buffer_add_text(&text, ", ");
    }
    buffer_printf(&text, "%" PRIu32 " bytes in all", end);
    add(collector, "", full_name(collector->arena, constant), buffer_text(&text));
}

static void add_spec_constants(Collector *collector, const Properties *properties)
{
    Reader defaults = { 0 };
    vec_each (property, &properties->list)
        if (text_equal(property->set, SET_SPEC_DEFAULTS))
            defaults.rest = property->bytes;
    vec_each (property, &properties->list)
        if (text_equal(property->set, SET_SPEC_CONSTANTS))
            add_spec_constant(collector, property, &defaults);
}

/* Each bit asks for one library. */
static void add_libraries(Collector *collector, const Property *mask)
{
    for (unsigned bit = 0; bit < sizeof mask->number * 8; bit++)
        if (mask->number >> bit & 1)
            add(collector, "", text_format(collector->arena, "%s/bit %u", mask->set, bit), "1");
}

static void add_for_each_kernel(Collector *collector, const FoundImage *image, const char *property,
                                const char *value)
{
    vec_each (kernel, &image->kernels)
        add(collector, *kernel, property, value);
    /* An image with neither kernels nor exports is never loaded. */
    if (!image->kernels.count && strstr(image->properties, SET_EXPORTS))
        add(collector, "", property, value);
}

static void add_property(Collector *collector, const FoundImage *image, const Map *kernels,
                         const Property *property)
{
    static const char *const of_the_program[] = { SET_DEVICE_GLOBALS,
                                                  SET_EXPORTS,
                                                  SET_IMPORTS,
                                                  "SYCL/program metadata",
                                                  "SYCL/host pipes",
                                                  "SYCL/registered kernels",
                                                  NULL };
    Arena *arena = collector->arena;
    bool names_a_kernel = map_get(kernels, property->name) != NULL;
    /* DPC++ lists the arguments of plain functions too, but the runtime asks only of kernels. */
    if (!names_a_kernel && text_equal(property->set, SET_OMITTED_ARGUMENTS))
        return;
    const char *value = property_report_value(arena, property);
    if (text_equal(property->set, SET_LIBRARY_MASK))
        add_libraries(collector, property);
    else if (names_a_kernel)
        add(collector, property->name, property->set, value);
    else if (text_matches_any(property->set, of_the_program))
        add(collector, "", full_name(arena, property), value);
    else if (!text_starts_with(property->set, SET_SPEC_CONSTANTS))
        add_for_each_kernel(collector, image, full_name(arena, property), value);
}

static void add_image(Collector *collector, const FoundImage *image)
{
    Arena *arena = collector->arena;
    Map kernels = { .arena = arena };
    vec_each (kernel, &image->kernels) {
        map_put(&kernels, *kernel, kernel);
        add(collector, *kernel, "", "");
    }
    if (*image->options)
        add_for_each_kernel(collector, image, "options", image->options);
    Properties properties = { .arena = arena };
    if (!properties_parse(image->properties, &properties))
        add_for_each_kernel(collector, image, "unreadable properties", image->properties);
    add_spec_constants(collector, &properties);
    vec_each (property, &properties.list)
        add_property(collector, image, &kernels, property);
    /* Nothing but its bytes is known of a device's bare binary. */
    if (!image->kernels.count && !properties.list.count) {
        Digest digest = digest_of(DIGEST_XXH3, image->code);
        add(collector, "", "digest of code without named kernels",
            text_copy(arena, digest_hex(&digest).text));
    }
}

/* A program says "spir64" where its objects say "spir64-unknown-unknown". */
static const char *target_of(Arena *arena, const FoundImage *image)
{
    const char *machine = arena_copy(arena, image->triple, strcspn(image->triple, "-"));
    bool has_arch = *image->arch && !text_equal(image->arch, "generic");
    return has_arch ? text_format(arena, "%s %s", machine, image->arch) : machine;
}

int traits_order(const Trait *a, const Trait *b)
{
    int order = strcmp(a->target, b->target);
    if (!order)
        order = strcmp(a->kernel, b->kernel);
    return order ? order : strcmp(a->property, b->property);
}

static int by_order(const void *a, const void *b)
{
    return traits_order(a, b);
}

/* Several images may speak of one thing, as when a kernel is compiled for several devices. */
static Trait merge(Arena *arena, const Trait *first, const Trait *end)
{
    Trait merged = *first;
    Strings values = { 0 };
    for (const Trait *trait = first; trait < end; trait++)
        strings_add_once(arena, &values, trait->value);
    strings_sort(&values);
    if (*first->property)
        merged.value = strings_join(arena, &values, "; ");
    else
        merged.value =
            text_format(arena, "in %td image%s", end - first, end - first > 1 ? "s" : "");
    return merged;
}

Traits traits_of(Arena *arena, const FoundImages *images, bool by_target)
{
    Collector collector = { .arena = arena };
    vec_each (image, images) {
        collector.target = by_target ? target_of(arena, image) : "";
        add_image(&collector, image);
    }
    Traits *all = &collector.traits, merged = { 0 };
    vec_sort(all, by_order);
    for (size_t first = 0, end = 0; first < all->count; first = end) {
        while (end < all->count && !traits_order(&all->items[first], &all->items[end]))
            end++;
        vec_push(arena, &merged, merge(arena, all->items + first, all->items + end));
    }
    return merged;
}
