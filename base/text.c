#include "base/text.h"

const char *text_format(Arena *arena, const char *format, ...)
{
    Buffer buffer = { .arena = arena };
    va_list args;
    va_start(args, format);
    buffer_vprintf(&buffer, format, args);
    va_end(args);
    return buffer_text(&buffer);
}

const char *text_copy(Arena *arena, const char *text)
{
    return arena_copy(arena, text, strlen(text));
}

bool text_equal(const char *a, const char *b)
{
    return strcmp(a, b) == 0;
}

bool text_starts_with(const char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

bool text_ends_with(const char *text, const char *suffix)
{
    size_t size = strlen(text), suffix_size = strlen(suffix);
    return size >= suffix_size && text_equal(text + size - suffix_size, suffix);
}

const char *text_after(const char *text, const char *prefix)
{
    return text_starts_with(text, prefix) ? text + strlen(prefix) : NULL;
}

const char *text_replace(Arena *arena, const char *text, const char *old, const char *replacement)
{
    Buffer result = { .arena = arena };
    while (*old) {
        const char *found = strstr(text, old);
        if (!found)
            break;
        buffer_add(&result, text, (size_t)(found - text));
        buffer_add_text(&result, replacement);
        text = found + strlen(old);
    }
    buffer_add_text(&result, text);
    return buffer_text(&result);
}

bool text_matches_any(const char *text, const char *const *patterns)
{
    for (; patterns && *patterns; patterns++) {
        size_t size = strlen(*patterns);
        bool is_prefix = size && (*patterns)[size - 1] == '*';
        if (strncmp(text, *patterns, is_prefix ? size - 1 : size + 1) == 0)
            return true;
    }
    return false;
}

Strings text_split(Arena *arena, const char *text, const char *separators)
{
    Strings parts = { 0 };
    if (!text)
        return parts;
    text += strspn(text, separators);
    while (*text) {
        size_t size = strcspn(text, separators);
        vec_push(arena, &parts, arena_copy(arena, text, size));
        text += size;
        text += strspn(text, separators);
    }
    return parts;
}

/* How many characters must be added, removed or replaced. */
static size_t edit_distance(Arena *arena, const char *a, const char *b)
{
    size_t width = strlen(b) + 1, *row = arena_array(arena, size_t, width);
    for (size_t j = 0; j < width; j++)
        row[j] = j;
    for (; *a; a++) {
        size_t diagonal = row[0]++;
        for (size_t j = 1; j < width; j++) {
            size_t replaced = diagonal + (*a != b[j - 1]);
            size_t shifted = 1 + (row[j] < row[j - 1] ? row[j] : row[j - 1]);
            diagonal = row[j];
            row[j] = replaced < shifted ? replaced : shifted;
        }
    }
    return row[width - 1];
}

const char *text_nearest(Arena *arena, const char *text, const Strings *words)
{
    const char *nearest = NULL;
    size_t least = 3;
    vec_each (word, words) {
        size_t distance = edit_distance(arena, text, *word);
        if (distance < least) {
            least = distance;
            nearest = *word;
        }
    }
    return nearest;
}

const char *text_of_size(Arena *arena, uint64_t bytes)
{
    static const char *const units[] = { "B", "KiB", "MiB", "GiB", "TiB" };
    double size = (double)bytes;
    size_t unit = 0;
    for (; size >= 1024 && unit + 1 < COUNT_OF(units); unit++)
        size /= 1024;
    return text_format(arena, "%.*f %s", unit ? 1 : 0, size, units[unit]);
}

Strings strings_from(Arena *arena, const char *const *null_terminated)
{
    Strings list = { 0 };
    for (; *null_terminated; null_terminated++)
        vec_push(arena, &list, *null_terminated);
    return list;
}

void strings_append(Arena *arena, Strings *list, const Strings *more)
{
    vec_each (item, more)
        vec_push(arena, list, *item);
}

Strings strings_tail(const Strings *list, size_t first)
{
    if (first >= list->count)
        return (Strings){ 0 };
    return (Strings){ .items = list->items + first, .count = list->count - first };
}

const char *strings_find_match(const Strings *list, const char *const *patterns)
{
    vec_each (item, list)
        if (text_matches_any(*item, patterns))
            return *item;
    return NULL;
}

bool strings_contain(const Strings *list, const char *text)
{
    vec_each (item, list)
        if (text_equal(*item, text))
            return true;
    return false;
}

void strings_add_once(Arena *arena, Strings *list, const char *text)
{
    if (!strings_contain(list, text))
        vec_push(arena, list, text);
}

const char *strings_join(Arena *arena, const Strings *list, const char *separator)
{
    Buffer joined = { .arena = arena };
    vec_each (item, list) {
        if (item != list->items)
            buffer_add_text(&joined, separator);
        buffer_add_text(&joined, *item);
    }
    return buffer_text(&joined);
}

static int compare_strings(const void *a, const void *b)
{
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

void strings_sort(Strings *list)
{
    vec_sort(list, compare_strings);
}

const char *strings_lookup(const Strings *list, const char *name)
{
    vec_each (item, list) {
        const char *rest = text_after(*item, name);
        if (rest && *rest == '=')
            return rest + 1;
    }
    return NULL;
}

const char *strings_last_value(const Strings *words, const char *flag, const char *otherwise)
{
    for (size_t i = words->count; i > 1; i--)
        if (text_equal(words->items[i - 2], flag))
            return words->items[i - 1];
    return otherwise;
}
