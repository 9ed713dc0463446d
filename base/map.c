/* Open addressing with linear probing. The capacity is a power of two and at most three quarters
 * of it is used, so a search always ends at an empty slot; nothing is ever removed. It is written
 * here because no C hash table that lives in an arena is packaged by both Debian
 * and conda-forge. */
#include "base/map.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

typedef struct MapEntry {
    uint64_t hash; /* 0 in an empty slot */
    Bytes key;
    void *value;
} MapEntry;

static uint64_t hash_of(Bytes key)
{
    return XXH3_64bits(key.data, key.size) | UINT64_C(1) << 63;
}

/* The key's slot, or the empty one where it belongs. */
static MapEntry *slot_of(const Map *map, uint64_t hash, Bytes key)
{
    for (size_t at = hash;; at++) {
        MapEntry *slot = &map->slots[at & (map->capacity - 1)];
        if (!slot->hash || (slot->hash == hash && bytes_equal(slot->key, key)))
            return slot;
    }
}

static void grow(Map *map)
{
    Map old = *map;
    map->capacity = old.capacity ? old.capacity * 4 : 16;
    map->slots = arena_array(map->arena, MapEntry, map->capacity);
    for (size_t i = 0; i < old.capacity; i++)
        if (old.slots[i].hash)
            *slot_of(map, old.slots[i].hash, old.slots[i].key) = old.slots[i];
}

void *map_find(const Map *map, Bytes key)
{
    return map->capacity ? slot_of(map, hash_of(key), key)->value : NULL;
}

void map_set(Map *map, Bytes key, void *value)
{
    if (map->count >= map->capacity / 4 * 3)
        grow(map);
    uint64_t hash = hash_of(key);
    MapEntry *slot = slot_of(map, hash, key);
    if (!slot->hash)
        map->count++;
    *slot = (MapEntry){ hash, key, value };
}

void *map_get(const Map *map, const char *key)
{
    return map_find(map, bytes_of(key));
}

void map_put(Map *map, const char *key, void *value)
{
    map_set(map, bytes_of(key), value);
}

void *map_find_address(const Map *map, const void *address)
{
    return map_find(map, (Bytes){ (const char *)&address, sizeof address });
}

void map_set_address(Map *map, const void *address, void *value)
{
    Bytes key = { arena_copy(map->arena, (const void *)&address, sizeof address), sizeof address };
    map_set(map, key, value);
}
