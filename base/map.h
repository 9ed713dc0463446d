/* A hash map in an arena, from bytes to a pointer. Start one as { .arena = arena }.
 * Keys are not copied. One thread at a time may write. */
#pragma once

#include "base/bytes.h"

typedef struct {
    Arena *arena;
    struct MapEntry *slots;
    size_t count, capacity;
} Map;

/* NULL when the key is absent. */
void *map_find(const Map *map, Bytes key);
void map_set(Map *map, Bytes key, void *value);

void *map_get(const Map *map, const char *key);
void map_put(Map *map, const char *key, void *value);

/* The key is the address itself, not what lies there. */
void *map_find_address(const Map *map, const void *address);
void map_set_address(Map *map, const void *address, void *value);
