/* clang writes one rule, and under -MP then an empty one for each header. Names are carried over
 * with their escapes as they are. */
#include "daemon/compile/dependency_file.h"

#include "base/map.h"

static bool is_continuation(const char *text)
{
    return text_starts_with(text, "\\\n");
}

/* Adds the words of the first rule, and returns where it ends. */
static const char *read_rule(Arena *arena, const char *at, Strings *words)
{
    while (*at && *at != '\n') {
        if (*at == ' ' || is_continuation(at)) {
            at += *at == ' ' ? 1 : 2;
            continue;
        }
        const char *start = at;
        while (*at && *at != ' ' && *at != '\n')
            at += *at == '\\' && at[1] && at[1] != '\n' ? 2 : 1;
        vec_push(arena, words, arena_copy(arena, start, (size_t)(at - start)));
    }
    return at;
}

const char *dependencies_merge(Arena *arena, const Strings *files, bool wants_empty_rules)
{
    const char *last = files->items[files->count - 1];
    Strings listed = { 0 }, others = { 0 };
    const char *rest = read_rule(arena, last, &listed);
    for (size_t i = 0; i + 1 < files->count; i++)
        read_rule(arena, files->items[i], &others);
    Map is_listed = { .arena = arena };
    vec_each (word, &listed)
        map_put(&is_listed, *word, word);

    Buffer merged = { .arena = arena }, empty_rules = { .arena = arena };
    buffer_add(&merged, last, (size_t)(rest - last));
    vec_each (word, &others) {
        if (map_get(&is_listed, *word))
            continue;
        map_put(&is_listed, *word, word);
        buffer_printf(&merged, " \\\n  %s", *word);
        buffer_printf(&empty_rules, "%s:\n", *word);
    }
    buffer_add_text(&merged, rest);
    if (wants_empty_rules)
        buffer_add_text(&merged, buffer_text(&empty_rules));
    return buffer_text(&merged);
}
