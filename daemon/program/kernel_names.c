#include "daemon/program/kernel_names.h"

#include "base/text.h"

#include <ctype.h>

/* The C++ runtime's demangler, which has no C header. */
char *cxa_demangle(const char *name, char *buffer, size_t *size,
                   int *status) __asm__("__cxa_demangle");

const char *demangle(Arena *arena, const char *name)
{
    int status;
    char *readable = text_starts_with(name, "_Z") ? cxa_demangle(name, NULL, NULL, &status) : NULL;
    if (!readable)
        return name;
    const char *kernel_type = text_after(readable, "typeinfo name for ");
    name = text_copy(arena, kernel_type ? kernel_type : readable);
    free(readable);
    return name;
}

/* Skips one template argument and the comma after it. Gives "" if there is no such comma. */
static const char *after_argument(const char *text)
{
    for (int open = 0; *text; text++) {
        if (!open && text_starts_with(text, ", "))
            return text + strlen(", ");
        open += (*text == '<' || *text == '(') - (*text == '>' || *text == ')');
    }
    return text;
}

const char *kernel_name_of_twins(Arena *arena, const char *name)
{
    const char *inner = text_after(name, "sycl::_V1::detail::__pf_kernel_wrapper<");
    /* This one's name ends in WithKH if it takes a kernel_handler. Its first arguments are the type
     * of the index, which may be the user's, and the number of dimensions. */
    const char *rounded = text_after(name, "sycl::_V1::detail::RoundedRangeKernel");
    if (rounded && strchr(rounded, '<'))
        inner = after_argument(after_argument(strchr(rounded, '<') + 1));
    if (!inner || !text_ends_with(inner, ">"))
        return name;
    size_t size = strlen(inner) - (text_ends_with(inner, " >") ? 2 : 1);
    return arena_copy(arena, inner, size);
}

enum { SHORT_ENOUGH = 70, DEEPEST_ARGUMENTS = 4 };

/* Leaves out what lies within `depth` or more pairs of the brackets, and marks the place. */
static const char *without_nested(Arena *arena, const char *name, const char brackets[2], int depth,
                                  const char *mark)
{
    Buffer text = { .arena = arena };
    int open = 0;
    for (const char *c = name; *c; c++) {
        if (*c == brackets[1] && open)
            open--;
        if (open < depth)
            buffer_add_char(&text, *c);
        if (*c == brackets[0] && ++open == depth)
            buffer_add_text(&text, mark);
    }
    return buffer_text(&text);
}

/* A function as a template argument is spelled "&(f(int))". This gives "&f(int)", so that the name
 * is not taken for a list of parameters. */
static const char *with_bare_addresses(Arena *arena, const char *name)
{
    Buffer text = { .arena = arena };
    for (const char *address; (address = strstr(name, "&("));) {
        const char *inside = address + strlen("&("), *end = inside;
        for (int open = 0; *end && (open || *end != ')'); end++)
            open += (*end == '(') - (*end == ')');
        buffer_printf(&text, "%.*s&%.*s", (int)(address - name), name, (int)(end - inside), inside);
        name = *end ? end + 1 : end;
    }
    buffer_add_text(&text, name);
    return buffer_text(&text);
}

static const char *without_noise(Arena *arena, const char *name)
{
    static const char *const noise[] = { "::operator()() const", "::operator()()", "()",
                                         "sycl::_V1::detail::", "_V1::" };
    name = text_replace(arena, name, "(anonymous namespace)::", "");
    name = without_nested(arena, with_bare_addresses(arena, name), "()", 1, "");
    for (size_t i = 0; i < COUNT_OF(noise); i++)
        name = text_replace(arena, name, noise[i], "");
    return name;
}

static const char *without_middle(Arena *arena, const char *name, size_t room)
{
    static const char mark[] = "...";
    size_t size = strlen(name), half = (room - strlen(mark)) / 2;
    if (size <= room)
        return name;
    /* A character of UTF-8 stays whole: its later bytes start with the bits 10. */
    const char *head_end = name + half, *tail = name + size - half;
    while (head_end > name && (*head_end & 0xC0) == 0x80)
        head_end--;
    while ((*tail & 0xC0) == 0x80)
        tail++;
    return text_format(arena, "%.*s%s%s", (int)(head_end - name), name, mark, tail);
}

/* A mangled name spells each word as its length and its letters. */
static const char *word_at(Arena *arena, const char *mangled)
{
    char *letters;
    size_t size = strtoul(mangled, &letters, 10);
    return arena_copy(arena, letters, strnlen(letters, size));
}

/* A lambda is named after its function, which a Z introduces. The user's is the first outside the
 * namespace sycl. */
static const char *users_function(Arena *arena, const char *mangled)
{
    for (const char *z = strchr(mangled + 2, 'Z'); z; z = strchr(z + 1, 'Z')) {
        const char *next = z + 1 + strspn(z + 1, "NKL");
        Strings words = { 0 };
        while (isdigit((unsigned char)*next) && (!words.count || z[1] == 'N')) {
            vec_push(arena, &words, word_at(arena, next));
            next += strspn(next, "0123456789") + strlen(words.items[words.count - 1]);
        }
        if (words.count && !text_equal(words.items[0], "sycl"))
            return strings_join(arena, &words, "::");
    }
    return NULL;
}

/* The demangler gives up on some names, such as those of SYCL's own reduction kernels. */
static const char *gist_of_mangled(Arena *arena, const char *mangled)
{
    static const char library[] = "4sycl3_V16detail";
    const char *function = users_function(arena, mangled), *own = strstr(mangled, library);
    if (!function)
        return mangled;
    if (own && (size_t)(own - mangled) < strlen("_ZTSZZZZN4"))
        return text_format(arena, "%s in %s", word_at(arena, own + strlen(library)), function);
    return text_format(arena, "%s::...", function);
}

const char *kernel_name_shortened(Arena *arena, const char *name)
{
    if (text_starts_with(name, "_Z"))
        return without_middle(arena, gist_of_mangled(arena, name), SHORT_ENOUGH);
    const char *inner = kernel_name_of_twins(arena, name);
    const char *ending = text_equal(inner, name) ? "" : " (rounded)";
    size_t room = SHORT_ENOUGH - strlen(ending);
    name = without_noise(arena, inner);
    for (int depth = DEEPEST_ARGUMENTS; depth && strlen(name) > room; depth--)
        name = without_nested(arena, name, "<>", depth, "...");
    return text_format(arena, "%s%s", without_middle(arena, name, room), ending);
}

void kernel_names_add(KernelNames *names, const char *name)
{
    LOCAL_ARENA(arena);
    const char *short_name = kernel_name_shortened(arena, name);
    Strings *namesakes = map_get(names, short_name);
    if (!namesakes) {
        namesakes = arena_new(names->arena, Strings);
        map_put(names, text_copy(names->arena, short_name), namesakes);
    }
    strings_add_once(names->arena, namesakes, name);
}

/* NULL if there is none. */
static const char *name_in_label(Arena *arena, const char *label)
{
    static const char start[] = "kernel '";
    const char *open = strstr(label, start);
    const char *first = open ? open + strlen(start) : "", *close = strchr(first, '\'');
    return close ? arena_copy(arena, first, (size_t)(close - first)) : NULL;
}

void kernel_names_add_label(KernelNames *names, const char *label)
{
    const char *name = name_in_label(names->arena, label);
    if (name)
        kernel_names_add(names, name);
}

static bool is_of_word(char c)
{
    return isalnum((unsigned char)c) || c == '_' || c == '#' || c & 0x80;
}

/* The word of `name` at which it first differs from `other`. A mangled name is one long word. */
static const char *first_difference(Arena *arena, const char *name, const char *other)
{
    enum { MOST_AROUND = 12 };
    size_t at = 0;
    while (name[at] && name[at] == other[at])
        at++;
    size_t start = at, end = at + (name[at] != '\0');
    while (start && is_of_word(name[start - 1]) && (at - start < MOST_AROUND || name[start] & 0x80))
        start--;
    while (is_of_word(name[end]) && (end - at < MOST_AROUND || name[end] & 0x80))
        end++;
    return arena_copy(arena, name + start, end - start);
}

const char *kernel_name_among(const KernelNames *names, const char *name)
{
    enum { MOST_WORDS = 6 };
    Arena *arena = names->arena;
    const char *short_name = kernel_name_shortened(arena, name);
    const Strings *namesakes = map_get(names, short_name);
    Strings words = { 0 };
    for (size_t i = 0; namesakes && i < namesakes->count && words.count < MOST_WORDS; i++)
        if (!text_equal(namesakes->items[i], name))
            strings_add_once(arena, &words, first_difference(arena, name, namesakes->items[i]));
    if (!words.count)
        return short_name;
    return text_format(arena, "%s [%s]", short_name, strings_join(arena, &words, ", "));
}

const char *kernel_label_among(const KernelNames *names, const char *label)
{
    Arena *arena = names->arena;
    const char *name = name_in_label(arena, label);
    if (!name)
        return label;
    return text_replace(arena, label, text_format(arena, "'%s'", name),
                        text_format(arena, "'%s'", kernel_name_among(names, name)));
}
