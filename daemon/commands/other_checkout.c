/* Two paths that end alike show where two checkouts are: what is left of each before that ending.
 * The sources' paths and the outputs' give one such pair each. Two modules differ only in a path if
 * their text IR is the same once those directories are taken out. */
#include "daemon/commands/other_checkout.h"

#include "base/files.h"
#include "daemon/commands/past_modules.h"
#include "daemon/program/module_ids.h"
#include "daemon/program/summarise.h"
#include "daemon/request/known_links.h"

#include <limits.h>

/* Printing a large module takes a second. */
enum { MOST_COMPARED = 16 };

typedef struct {
    const char *here, *there;
} Directories;

static Directories directories_of(Arena *arena, const char *here, const char *there)
{
    while (*path_base(here) && text_equal(path_base(here), path_base(there)) && strchr(here, '/')
           && strchr(there, '/')) {
        here = path_directory(arena, here);
        there = path_directory(arena, there);
    }
    return (Directories){ here, there };
}

/* As IR spells it inside a string. */
static const char *escaped(Arena *arena, const char *path)
{
    Buffer text = { .arena = arena };
    for (const char *c = path; *c; c++)
        if (*c >= ' ' && *c <= '~' && *c != '"')
            buffer_add_char(&text, *c);
        else
            buffer_printf(&text, "\\%02X", (unsigned char)*c);
    return buffer_text(&text);
}

/* The type of a string constant states its length, as in `[12 x i8]` and the mangled `A12_c`. */
static const char *with_shorter_strings(Arena *arena, const char *line, size_t shorter_by)
{
    Buffer text = { .arena = arena };
    for (const char *open; (open = strpbrk(line, "[A"));) {
        char *end;
        unsigned long long length = strtoull(open + 1, &end, 10);
        bool is_string =
            length && (text_starts_with(end, " x i8]") || text_starts_with(end, "_c\""));
        buffer_add(&text, line, (size_t)(open + 1 - line));
        if (is_string)
            buffer_printf(&text, "%llu", length - shorter_by);
        line = is_string ? end : open + 1;
    }
    buffer_add_text(&text, line);
    return buffer_text(&text);
}

/* Debug info states that length too, in units of `per_char` after the field's name. */
static const char *with_shorter_field(Arena *arena, const char *line, const char *field,
                                      size_t per_char, size_t shorter_by)
{
    const char *found = strstr(line, field);
    if (!found)
        return line;
    char *end;
    const char *number = found + strlen(field);
    unsigned long long length = strtoull(number, &end, 10);
    return text_format(arena, "%.*s%llu%s", (int)(number - line), line,
                       length - per_char * shorter_by, end);
}

static const char *without_directories(Arena *arena, Bytes line, const char *sources,
                                       const char *build)
{
    const char *text =
        with_shorter_strings(arena, arena_copy(arena, line.data, line.size), strlen(sources));
    text = with_shorter_field(arena, text, "!DISubrange(count: ", 1, strlen(sources));
    if (strstr(text, "tag: DW_TAG_array_type"))
        text = with_shorter_field(arena, text, " size: ", CHAR_BIT, strlen(sources));
    /* One directory may lie inside the other. */
    bool is_build_longer = strlen(build) > strlen(sources);
    text = text_replace(arena, text, escaped(arena, is_build_longer ? build : sources), "");
    return text_replace(arena, text, escaped(arena, is_build_longer ? sources : build), "");
}

static Bytes take_line(Bytes *text)
{
    const char *end = memchr(text->data, '\n', text->size);
    Bytes line = { text->data, end ? (size_t)(end - text->data) + 1 : text->size };
    *text = (Bytes){ text->data + line.size, text->size - line.size };
    return line;
}

static bool are_same_but_for(Bytes here, Bytes there, Directories sources, Directories build)
{
    /* The first line names our own copy of the module. */
    take_line(&here);
    take_line(&there);
    while (here.size || there.size) {
        Bytes ours = take_line(&here), theirs = take_line(&there);
        if (bytes_equal(ours, theirs))
            continue;
        LOCAL_ARENA(arena);
        if (!text_equal(without_directories(arena, ours, sources.here, build.here),
                        without_directories(arena, theirs, sources.there, build.there)))
            return false;
    }
    return true;
}

static bool differ_only_in(Session *session, Blob *here, Blob *there, Directories sources,
                           Directories build)
{
    AUTO_UNMAP Bytes ours = { 0 };
    AUTO_UNMAP Bytes theirs = { 0 };
    Error ignored;
    return module_text(session, here, TEXT_WITH_DEBUG_INFO, &ours, &ignored)
        && module_text(session, there, TEXT_WITH_DEBUG_INFO, &theirs, &ignored)
        && are_same_but_for(ours, theirs, sources, build);
}

static const char *compare(Session *session, const LinkReport *ours, const LinkReport *theirs)
{
    Arena *arena = session->arena;
    Modules here = past_modules_named(session, &ours->key_inputs);
    Modules there = past_modules_named(session, &theirs->key_inputs);
    if (here.count != there.count)
        return NULL;
    Directories build = directories_of(arena, ours->output, theirs->output), named = build;
    size_t differing = 0;
    for (size_t i = 0; i < here.count; i++) {
        const ModuleIds *our_ids = module_ids_of(session, here.items[i]->blob);
        const ModuleIds *their_ids = module_ids_of(session, there.items[i]->blob);
        if (digest_equal(&our_ids->rest, &their_ids->rest))
            continue;
        if (++differing > MOST_COMPARED)
            continue;
        Directories sources = build;
        if (our_ids->ids.count && their_ids->ids.count
            && !text_equal(our_ids->ids.items[0], their_ids->ids.items[0]))
            named = sources = directories_of(arena, our_ids->ids.items[0], their_ids->ids.items[0]);
        if (text_equal(sources.here, sources.there)
            || !differ_only_in(session, here.items[i]->blob, there.items[i]->blob, sources, build))
            return NULL;
    }
    if (!differing)
        return NULL;
    const char *extent = "";
    if (differing > MOST_COMPARED)
        extent = text_format(arena, ", as far as %d of %zu files show", MOST_COMPARED, differing);
    return text_format(
        arena,
        "The device code differs from that of %s only in a path%s: %s there, and %s "
        "here.\nTo share results, compile with -ffile-prefix-map=%s=. and, under -g, "
        "with -Xarch_device -g0.",
        theirs->output, extent, named.there, named.here, named.here);
}

const char *other_checkout_remark(Session *session, const LinkReport *report,
                                  const KeyInputs *earlier)
{
    LinkReport other = { .output = "the link before", .key_inputs = *earlier };
    LinkReport own = { .output = other.output, .key_inputs = report->key_inputs };
    const char *remark = compare(session, &own, &other);
    if (remark)
        return remark;
    const ReportNote *latest = NULL;
    OutputNotes namesakes = output_notes(session, NOTE_REPORT, path_base(report->output));
    vec_each (namesake, &namesakes)
        if (!text_equal(namesake->output, report->output))
            latest = namesake->message;
    KeyInputs ignored;
    if (!report_decode(latest, session->arena, &other, &ignored))
        return NULL;
    return compare(session, report, &other);
}
