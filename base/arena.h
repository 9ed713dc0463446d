/* Memory that is freed all at once. Any thread may allocate. Running out of memory aborts. */
#pragma once

#include <stddef.h>

typedef struct Arena Arena;

Arena *arena_create(void);
void arena_destroy(Arena *arena);

/* Zeroed, and aligned for any type. */
__attribute__((returns_nonnull)) void *arena_alloc(Arena *arena, size_t count, size_t size);
/* A copy with a NUL after it. */
__attribute__((returns_nonnull)) void *arena_copy(Arena *arena, const void *data, size_t size);

#define arena_new(arena, Type) ((Type *)arena_alloc((arena), 1, sizeof(Type)))
#define arena_array(arena, Type, count) ((Type *)arena_alloc((arena), (count), sizeof(Type)))

void arena_cleanup(Arena **arena);
/* Declares an arena that lives until the end of the block. */
#define LOCAL_ARENA(name) __attribute__((cleanup(arena_cleanup))) Arena *name = arena_create()

/* calloc that aborts on failure, for what outlives every arena. */
__attribute__((returns_nonnull)) void *must_calloc(size_t count, size_t size);

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
