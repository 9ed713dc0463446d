#include "daemon/commands/compare.h"

#include "base/files.h"
#include "base/magic.h"
#include "daemon/commands/device_code.h"
#include "daemon/commands/traits.h"
#include "daemon/program/demangle.h"
#include "daemon/program/kernel_names.h"
#include "daemon/request/report.h"

#include <unistd.h>

enum { STATUS_DIFFERENT = 1, STATUS_TROUBLE = 2, DIFFERENCES_SHOWN = 50 };

typedef struct {
    const char *path;
    FoundImages images;
    Traits traits;
} Side;

typedef struct {
    const Trait *trait;
    const char *first, *second; /* its value in each file, or NULL */
} Difference;

typedef VEC(Difference) Differences;

static bool parse_paths(const Strings *args, Side *first, Side *second, Error *err)
{
    vec_each (arg, args) {
        if (text_equal(*arg, "--json"))
            continue;
        if (**arg == '-' || second->path)
            return fail(err, ERR_INPUT, "'compare' takes no '%s'; see syclink --help", *arg);
        (first->path ? second : first)->path = *arg;
    }
    return second->path || fail(err, ERR_INPUT, "usage: syclink compare FILE FILE [--json]");
}

static bool read_side(Session *session, Side *side, Bytes *mapped, Error *err)
{
    if (!device_code_read(session, side->path, mapped, &side->images, err))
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

static Traits only_kernels(Arena *arena, const Traits *traits)
{
    Traits kernels = { 0 };
    vec_each (trait, traits)
        if (!*trait->property)
            vec_push(arena, &kernels, *trait);
    return kernels;
}

/* The properties of a kernel that one file lacks would only repeat that. */
static bool is_implied(const Differences *differences, const Trait *trait)
{
    if (!differences->count)
        return false;
    const Difference *last = &differences->items[differences->count - 1];
    return !*last->trait->property && (!last->first || !last->second)
        && text_equal(last->trait->kernel, trait->kernel)
        && text_equal(last->trait->target, trait->target);
}

static Differences find_differences(Arena *arena, const Traits *first, const Traits *second)
{
    Differences differences = { 0 };
    for (size_t i = 0, j = 0; i < first->count || j < second->count;) {
        int order = i < first->count ? -1 : 1;
        if (i < first->count && j < second->count)
            order = traits_order(&first->items[i], &second->items[j]);
        Difference found = { .trait = order <= 0 ? &first->items[i] : &second->items[j] };
        if (order <= 0)
            found.first = first->items[i++].value;
        if (order >= 0)
            found.second = second->items[j++].value;
        bool is_same = order == 0 && text_equal(found.first, found.second);
        if (!is_same && !is_implied(&differences, found.trait))
            vec_push(arena, &differences, found);
    }
    return differences;
}

static size_t count_kernels(Arena *arena, const Side *side)
{
    Traits traits = traits_of(arena, &side->images, false);
    return only_kernels(arena, &traits).count;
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

static void print_difference(Session *session, const Difference *difference, const Side *first,
                             const Side *second)
{
    Arena *arena = session->arena;
    const Trait *trait = difference->trait;
    const char *subject = "the program";
    if (*trait->kernel)
        subject = text_format(arena, "kernel '%s'",
                              kernel_name_shortened(arena, demangle(arena, trait->kernel)));
    if (*trait->target)
        subject = text_format(arena, "%s for %s", subject, trait->target);
    if (!*trait->property && (!difference->first || !difference->second)) {
        session_print(session, STDOUT_FILENO, "  %s is only in %s\n", subject,
                      difference->first ? first->path : second->path);
        return;
    }
    session_print(session, STDOUT_FILENO, "  %s: %s\n    %s: %s\n    %s: %s\n", subject,
                  *trait->property ? trait->property : "its copies", first->path,
                  difference->first ? difference->first : "(absent)", second->path,
                  difference->second ? difference->second : "(absent)");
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
    for (size_t i = 0; i < differences->count && i < DIFFERENCES_SHOWN; i++)
        print_difference(session, &differences->items[i], first, second);
    if (differences->count > DIFFERENCES_SHOWN)
        session_print(session, STDOUT_FILENO, "  and %zu more, which --json lists\n",
                      differences->count - DIFFERENCES_SHOWN);
}

static json_t *text_or_null(const char *text)
{
    return text && *text ? report_json_text(text) : json_null();
}

static json_t *as_json(const Differences *differences)
{
    json_t *list = json_array();
    vec_each (difference, differences) {
        const Trait *trait = difference->trait;
        json_array_append_new(
            list, json_pack("{so so so so so}", "target", text_or_null(trait->target), "kernel",
                            text_or_null(trait->kernel), "property", text_or_null(trait->property),
                            "first", text_or_null(difference->first), "second",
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
    if (!parse_paths(&session->request.args, &first, &second, err)
        || !read_side(session, &first, &first_content, err)
        || !read_side(session, &second, &second_content, err)) {
        err->status = STATUS_TROUBLE;
        return false;
    }
    bool by_target = names_its_targets(&first) && names_its_targets(&second);
    first.traits = traits_of(arena, &first.images, by_target);
    second.traits = traits_of(arena, &second.images, by_target);
    if (is_unlinked(&first) || is_unlinked(&second)) {
        first.traits = only_kernels(arena, &first.traits);
        second.traits = only_kernels(arena, &second.traits);
    }
    Differences differences = find_differences(arena, &first.traits, &second.traits);
    if (report_has_flag(session, "--json"))
        report_print_json(session, as_json(&differences));
    else if (differences.count)
        print_differences(session, &differences, &first, &second);
    else
        print_agreement(session, &first, &second);
    session->reply.status = differences.count ? STATUS_DIFFERENT : 0;
    return true;
}
