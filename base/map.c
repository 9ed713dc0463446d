#include "base/map.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

#define uthash_malloc(size) arena_alloc(map->arena, 1, (size))
#define uthash_free(pointer, size) ((void)(pointer))
/* Mangled names run to kilobytes, and uthash's own hash takes a byte at a time. */
#define HASH_FUNCTION(key, size, hash) ((hash) = (unsigned)XXH3_64bits((key), (size)))
#include <uthash.h>

typedef struct MapEntry {
    void *value;
    UT_hash_handle hh;
} MapEntry;

static MapEntry *find_entry(const Map *map, Bytes key)
{
    MapEntry *entry;
    HASH_FIND(hh, map->entries, key.data, key.size, entry);
    return entry;
}

void *map_find(const Map *map, Bytes key)
{
    MapEntry *entry = find_entry(map, key);
    return entry ? entry->value : NULL;
}

void map_set(Map *map, Bytes key, void *value)
{
    MapEntry *entry = find_entry(map, key);
    if (!entry) {
        entry = arena_new(map->arena, MapEntry);
        HASH_ADD_KEYPTR(hh, map->entries, key.data, key.size, entry);
    }
    entry->value = value;
}

void *map_get(const Map *map, const char *key)
{
    return map_find(map, bytes_of(key));
}

void map_put(Map *map, const char *key, void *value)
{
    map_set(map, bytes_of(key), value);
}
