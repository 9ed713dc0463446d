/* Where a file gives many images, a key that held the whole file would rebuild them all after an
 * edit of one kernel. A module's outline is a digest of each symbol, and one of everything else. An
 * image never reads the symbols that it does not reach, so those stay out of its key. */
#include "daemon/program/outline.h"

#include "base/map.h"

static int by_position(const void *a, const void *b)
{
    uint32_t first = *(const uint32_t *)a, second = *(const uint32_t *)b;
    return (first > second) - (first < second);
}

/* `position` must outlive the map. */
static void reach(Map *seen, Positions *reached, const uint32_t *position)
{
    Bytes name = { (const char *)position, sizeof *position };
    if (map_find(seen, name))
        return;
    map_set(seen, name, seen);
    vec_push(seen->arena, reached, *position);
}

void outline_add_to_key(const Module *module, const Positions *positions, Key *key)
{
    LOCAL_ARENA(arena);
    Map seen = { .arena = arena };
    Positions reached = { 0 };
    vec_each (position, positions)
        reach(&seen, &reached, position);
    for (size_t i = 0; i < reached.count; i++)
        vec_each (reference, &module->summary.symbols.items[reached.items[i]].references)
            reach(&seen, &reached, reference);
    /* A linker keeps some of the module's order, so that counts too. */
    vec_sort(&reached, by_position);
    vec_each (position, &reached)
        key_digest(key, "symbol", &module->outline.items[*position]);
    key_digest(key, "rest", &module->outline.items[module->summary.symbols.count]);
}
