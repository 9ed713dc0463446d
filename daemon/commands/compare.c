/* `syclink compare`: whether two files hold the same kernels and properties. */
#include "daemon/commands/commands.h"

#include "base/files.h"
#include "base/magic.h"
#include "base/map.h"
#include "cache/digest.h"
#include "daemon/commands/device_code.h"
#include "daemon/commands/property_report.h"
#include "daemon/program/kernel_names.h"
#include "daemon/program/wrapped_images.h"
#include "daemon/request/printing.h"

#include <inttypes.h>
#include <unistd.h>

/* What a file's device code tells the SYCL runtime, in a form that does not depend on which
 * kernels share an image.
 *
 * An image's properties are of three sorts. Some name one of its kernels. Some name a thing that
 * any image may share, such as a device global, and so belong to the program. All others, known
 * or not, say what the image needs, and so count for each of its kernels. */

/* A kernel itself is compared too: `property` is empty, and its value counts the images that hold
 * it. */
typedef struct {
    const char *target;
    const char *kernel;   /* mangled; "" for a property of the whole program */
    const char *property; /* "set/name", or "" */
    const char *value;
} ComparedProperty;

typedef VEC(ComparedProperty) ComparedProperties;

typedef struct {
    Arena *arena;
    ComparedProperties all_compared;
    const char *target; /* of the image that is being read */
} Collector;

static void add(Collector *collector, const char *kernel, const char *property, const char *value)
{
    vec_push(collector->arena, &collector->all_compared,
             (ComparedProperty){ collector->target, kernel, property, value });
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
 * is a list of parts, each an id, an offset and a size. Padding has no id, and no meaning. The
 * engine gives each of its bytes a part with the default 0, so such parts are left out on both
 * sides. */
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
        if (is_padding || bytes_equal(value, (Bytes){ "", 1 }))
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

static void add_for_each_kernel(Collector *collector, const FileImage *image, const char *property,
                                const char *value)
{
    vec_each (kernel, &image->kernels)
        add(collector, *kernel, property, value);
    /* An image with neither kernels nor exports is never loaded. */
    if (!image->kernels.count && strstr(image->properties, SET_EXPORTS))
        add(collector, "", property, value);
}

static void add_property(Collector *collector, const FileImage *image, const Map *kernels,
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
    /* A sanitizer's table of kernels is named and sized by its image; `sanUsed` tells the rest. */
    static const char *const tables[] = { "__AsanKernelMetadata*", "__MsanKernelMetadata*",
                                          "__TsanKernelMetadata*", NULL };
    if (text_matches_any(property->name, tables))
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

static void add_image(Collector *collector, const FileImage *image)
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
static const char *target_of(Arena *arena, const FileImage *image)
{
    const char *machine = arena_copy(arena, image->triple, strcspn(image->triple, "-"));
    bool has_arch = *image->arch && !text_equal(image->arch, "generic");
    return has_arch ? text_format(arena, "%s %s", machine, image->arch) : machine;
}

/* By target, kernel and property. */
static int compared_order(const void *left, const void *right)
{
    const ComparedProperty *a = left, *b = right;
    int order = strcmp(a->target, b->target);
    if (!order)
        order = strcmp(a->kernel, b->kernel);
    return order ? order : strcmp(a->property, b->property);
}

/* Several images may speak of one thing, as when a kernel is compiled for several devices. */
static ComparedProperty merge(Arena *arena, const ComparedProperty *first,
                              const ComparedProperty *end)
{
    ComparedProperty merged = *first;
    Strings values = { 0 };
    for (const ComparedProperty *compared = first; compared < end; compared++)
        strings_add_once(arena, &values, compared->value);
    strings_sort(&values);
    if (*first->property)
        merged.value = strings_join(arena, &values, "; ");
    else
        merged.value =
            text_format(arena, "in %td image%s", end - first, end - first > 1 ? "s" : "");
    return merged;
}

/* Sorted by compared_order, in which no two are equal. Without `by_target`, every target is "". */
static ComparedProperties properties_to_compare(Arena *arena, const FileImages *images,
                                                bool by_target)
{
    Collector collector = { .arena = arena };
    vec_each (image, images) {
        collector.target = by_target ? target_of(arena, image) : "";
        add_image(&collector, image);
    }
    ComparedProperties *all = &collector.all_compared, merged = { 0 };
    vec_sort(all, compared_order);
    for (size_t first = 0, end = 0; first < all->count; first = end) {
        while (end < all->count && !compared_order(&all->items[first], &all->items[end]))
            end++;
        vec_push(arena, &merged, merge(arena, all->items + first, all->items + end));
    }
    return merged;
}

enum { STATUS_DIFFERENT = 1, STATUS_TROUBLE = 2, DIFFERENCES_SHOWN = 50 };

typedef struct {
    const char *path;
    FileImages images;
    LinkMode mode;
    ComparedProperties all_compared;
} Side;

typedef struct {
    const ComparedProperty *compared;
    const char *first, *second; /* its value in each file, or NULL */
} Difference;

typedef VEC(Difference) Differences;

static bool parse_paths(Session *session, Side *first, Side *second, Error *err)
{
    static const char *const flags[] = { "--json", NULL };
    Arguments args = { 0 };
    if (!command_parse(session, (Syntax){ flags, NULL, 2 }, &args, err))
        return false;
    if (args.operands.count < 2)
        return fail(err, ERR_INPUT, "usage: syclink compare FILE FILE [--json]");
    first->path = args.operands.items[0];
    second->path = args.operands.items[1];
    return true;
}

static bool read_side(Session *session, Side *side, Bytes *mapped, Error *err)
{
    if (!device_code_read(session, side->path, mapped, &side->images, &side->mode, err))
        return false;
    vec_each (image, &side->images)
        if (image->why_unread)
            return fail(err, ERR_INPUT, "%s: its kernels are not known: %s", side->path,
                        image->why_unread);
    return true;
}

/* A table and bare SPIR-V do not. */
static bool names_its_targets(const Side *side)
{
    vec_each (image, &side->images)
        if (!*image->triple)
            return false;
    return true;
}

static bool has_properties(const Side *side)
{
    vec_each (image, &side->images)
        if (*image->properties)
            return true;
    return false;
}

/* An object's code gets its properties only in the link. */
static bool is_unlinked(const Side *side)
{
    vec_each (image, &side->images)
        if (!is_bitcode(image->code) || *image->properties)
            return false;
    return side->images.count > 0;
}

static ComparedProperties only_kernels(Arena *arena, const ComparedProperties *all_compared)
{
    ComparedProperties kernels = { 0 };
    vec_each (compared, all_compared)
        if (!*compared->property)
            vec_push(arena, &kernels, *compared);
    return kernels;
}

/* The properties of a kernel that one file lacks would only repeat that. */
static bool is_implied(const Differences *differences, const ComparedProperty *compared)
{
    if (!differences->count)
        return false;
    const Difference *last = &differences->items[differences->count - 1];
    return !*last->compared->property && (!last->first || !last->second)
        && text_equal(last->compared->kernel, compared->kernel)
        && text_equal(last->compared->target, compared->target);
}

static Differences find_differences(Arena *arena, const ComparedProperties *first,
                                    const ComparedProperties *second)
{
    Differences differences = { 0 };
    for (size_t i = 0, j = 0; i < first->count || j < second->count;) {
        int order = i < first->count ? -1 : 1;
        if (i < first->count && j < second->count)
            order = compared_order(&first->items[i], &second->items[j]);
        Difference found = { .compared = order <= 0 ? &first->items[i] : &second->items[j] };
        if (order <= 0)
            found.first = first->items[i++].value;
        if (order >= 0)
            found.second = second->items[j++].value;
        bool is_same = order == 0 && text_equal(found.first, found.second);
        if (!is_same && !is_implied(&differences, found.compared))
            vec_push(arena, &differences, found);
    }
    return differences;
}

#define ASPECTS SET_REQUIREMENTS "/aspects"

static Strings aspects_in(Arena *arena, const char *value)
{
    return text_split(arena, value && !text_equal(value, "none") ? value : NULL, " ");
}

static const FileImage *image_with(Arena *arena, const Side *side, const ComparedProperty *kernel)
{
    vec_each (image, &side->images)
        if (strings_contain(&image->kernels, kernel->kernel)
            && (!*kernel->target || text_equal(target_of(arena, image), kernel->target)))
            return image;
    return NULL;
}

/* A kernel needs each device feature that its image does. So where incremental or native mode has
 * parted it from its neighbours, it needs fewer, and those neighbours need the rest. */
static bool has_only_left_neighbours(const ComparedProperty *kernel, const Side *whole,
                                     const char *whole_value, const Side *cut)
{
    LOCAL_ARENA(arena);
    const FileImage *image = image_with(arena, whole, kernel),
                    *piece = image_with(arena, cut, kernel);
    if (cut->mode == MODE_EXACT || !image || !piece)
        return false;
    vec_each (neighbour, &piece->kernels)
        if (!strings_contain(&image->kernels, *neighbour))
            return false;
    Strings together = { 0 }, before = aspects_in(arena, whole_value);
    vec_each (neighbour, &image->kernels) {
        ComparedProperty sought = { kernel->target, *neighbour, ASPECTS, NULL };
        const ComparedProperty *found =
            bsearch(&sought, cut->all_compared.items, cut->all_compared.count, sizeof sought,
                    compared_order);
        Strings needed = aspects_in(arena, found ? found->value : NULL);
        vec_each (aspect, &needed)
            strings_add_once(arena, &together, *aspect);
    }
    strings_sort(&together);
    strings_sort(&before);
    return text_equal(strings_join(arena, &together, " "), strings_join(arena, &before, " "));
}

static Differences without_those_of_cutting(Arena *arena, const Differences *all, const Side *first,
                                            const Side *second)
{
    Differences kept = { 0 };
    vec_each (found, all)
        if (!text_equal(found->compared->property, ASPECTS)
            || !(has_only_left_neighbours(found->compared, first, found->first, second)
                 || has_only_left_neighbours(found->compared, second, found->second, first)))
            vec_push(arena, &kept, *found);
    return kept;
}

static size_t count_kernels(Arena *arena, const Side *side)
{
    ComparedProperties all_compared = properties_to_compare(arena, &side->images, false);
    return only_kernels(arena, &all_compared).count;
}

static const char *how_far_they_agree(Arena *arena, const Side *first, const Side *second)
{
    if (has_properties(first) && has_properties(second))
        return ", with the same properties";
    if (!has_properties(first) && !has_properties(second))
        return " by name; neither file has their properties";
    return text_format(arena, " by name; %s does not have their properties",
                       has_properties(first) ? second->path : first->path);
}

static void print_agreement(Session *session, const Side *first, const Side *second)
{
    if (!first->images.count) {
        session_print(session, STDOUT_FILENO, "Neither %s nor %s has device code.\n", first->path,
                      second->path);
        return;
    }
    size_t kernels = count_kernels(session->arena, first);
    bool is_compiled = false;
    vec_each (image, &first->images)
        is_compiled |= !is_bitcode(image->code) && !bytes_start_with(image->code, SPIRV_MAGIC);
    const char *what =
        kernels == 1 ? "kernel" : text_format(session->arena, "%zu kernels", kernels);
    session_print(session, STDOUT_FILENO, "%s and %s hold the same %s%s.\n", first->path,
                  second->path, what, how_far_they_agree(session->arena, first, second));
    session_print(session, STDOUT_FILENO, "The kernels' instructions were not compared%s.\n",
                  is_compiled ? ", nor any model of device that only the compiled code names" : "");
}

static void print_difference(Session *session, const Difference *difference,
                             const KernelNames *names, const Side *first, const Side *second)
{
    Arena *arena = session->arena;
    const ComparedProperty *compared = difference->compared;
    const char *subject = "the program";
    if (*compared->kernel)
        subject = text_format(arena, "kernel '%s'",
                              kernel_name_among(names, demangle(arena, compared->kernel)));
    if (*compared->target)
        subject = text_format(arena, "%s for %s", subject, compared->target);
    if (!*compared->property && (!difference->first || !difference->second)) {
        session_print(session, STDOUT_FILENO, "  %s is only in %s\n", subject,
                      difference->first ? first->path : second->path);
        return;
    }
    session_print(session, STDOUT_FILENO, "  %s: %s\n    %s: %s\n    %s: %s\n", subject,
                  *compared->property ? compared->property : "its copies", first->path,
                  difference->first ? difference->first : "(absent)", second->path,
                  difference->second ? difference->second : "(absent)");
}

static void add_kernel_names(KernelNames *names, const Side *side)
{
    vec_each (image, &side->images)
        vec_each (kernel, &image->kernels)
            kernel_names_add(names, demangle(names->arena, *kernel));
}

static void print_differences(Session *session, const Differences *differences, const Side *first,
                              const Side *second)
{
    if (!first->images.count || !second->images.count) {
        const Side *without = first->images.count ? second : first;
        const Side *with = first->images.count ? first : second;
        session_print(session, STDOUT_FILENO, "%s has no device code, and %s has.\n", without->path,
                      with->path);
        return;
    }
    session_print(session, STDOUT_FILENO, "%s and %s differ:\n", first->path, second->path);
    KernelNames names = { .arena = session->arena };
    add_kernel_names(&names, first);
    add_kernel_names(&names, second);
    for (size_t i = 0; i < differences->count && i < DIFFERENCES_SHOWN; i++)
        print_difference(session, &differences->items[i], &names, first, second);
    if (differences->count > DIFFERENCES_SHOWN)
        session_print(session, STDOUT_FILENO, "  and %zu more, which --json lists\n",
                      differences->count - DIFFERENCES_SHOWN);
}

static json_t *text_or_null(const char *text)
{
    return text && *text ? json_text(text) : json_null();
}

static json_t *as_json(const Differences *differences)
{
    json_t *list = json_array();
    vec_each (difference, differences) {
        const ComparedProperty *compared = difference->compared;
        json_array_append_new(list, json_pack("{so so so so so}", "target",
                                              text_or_null(compared->target), "kernel",
                                              text_or_null(compared->kernel), "property",
                                              text_or_null(compared->property), "first",
                                              text_or_null(difference->first), "second",
                                              text_or_null(difference->second)));
    }
    return json_pack("{sb so}", "same", !differences->count, "differences", list);
}

bool compare_command(Session *session, Error *err)
{
    Arena *arena = session->arena;
    Side first = { 0 }, second = { 0 };
    AUTO_UNMAP Bytes first_content = { 0 };
    AUTO_UNMAP Bytes second_content = { 0 };
    if (!parse_paths(session, &first, &second, err)
        || !read_side(session, &first, &first_content, err)
        || !read_side(session, &second, &second_content, err)) {
        err->status = STATUS_TROUBLE;
        return false;
    }
    bool by_target = names_its_targets(&first) && names_its_targets(&second);
    first.all_compared = properties_to_compare(arena, &first.images, by_target);
    second.all_compared = properties_to_compare(arena, &second.images, by_target);
    if (is_unlinked(&first) || is_unlinked(&second)) {
        first.all_compared = only_kernels(arena, &first.all_compared);
        second.all_compared = only_kernels(arena, &second.all_compared);
    }
    Differences differences = find_differences(arena, &first.all_compared, &second.all_compared);
    differences = without_those_of_cutting(arena, &differences, &first, &second);
    if (command_has_flag(session, "--json"))
        print_json(session, as_json(&differences));
    else if (differences.count)
        print_differences(session, &differences, &first, &second);
    else
        print_agreement(session, &first, &second);
    session->reply.status = differences.count ? STATUS_DIFFERENT : 0;
    return true;
}
