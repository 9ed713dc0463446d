#include "base/environment.h"

#include "base/map.h"

#include <unistd.h>

static Bytes name_of(const char *variable)
{
    return (Bytes){ variable, strcspn(variable, "=") };
}

const char *variable_name(Arena *arena, const char *variable)
{
    return arena_copy(arena, variable, name_of(variable).size);
}

Strings environment_of_process(Arena *arena)
{
    return strings_from(arena, (const char *const *)environ);
}

static Map index_by_name(Arena *arena, const Strings *variables)
{
    Map index = { .arena = arena };
    vec_each (variable, variables)
        map_set(&index, name_of(*variable), (void *)*variable);
    return index;
}

Strings environment_with(Arena *arena, const Strings *env, const Strings *changes)
{
    Map last_change = index_by_name(arena, changes);
    Strings changed = { 0 };
    vec_each (variable, env)
        if (!map_find(&last_change, name_of(*variable)))
            vec_push(arena, &changed, *variable);
    vec_each (change, changes)
        if (strchr(*change, '=') && map_find(&last_change, name_of(*change)) == *change)
            vec_push(arena, &changed, *change);
    return changed;
}

Strings environment_changes(Arena *arena, const Strings *before, const Strings *after)
{
    Map earlier = index_by_name(arena, before), later = index_by_name(arena, after);
    Strings changes = { 0 };
    vec_each (variable, after) {
        const char *was = map_find(&earlier, name_of(*variable));
        if (!was || !text_equal(was, *variable))
            vec_push(arena, &changes, *variable);
    }
    vec_each (variable, before)
        if (!map_find(&later, name_of(*variable)))
            vec_push(arena, &changes, variable_name(arena, *variable));
    return changes;
}
