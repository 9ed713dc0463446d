/* Small blocks are cut one after another from the current chunk; a large one gets a chunk of its
 * own, so that it wastes none. No block moves or is freed before the arena. The mutex is the
 * innermost of all locks: nothing but malloc is called while it is held. */
#include "base/arena.h"

#include "base/lock.h"

#include <sanitizer/asan_interface.h>
#include <stdalign.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { CHUNK_SIZE = 32 * 1024, OWN_CHUNK_FROM = CHUNK_SIZE / 4 };

/* A poisoned gap after each block lets AddressSanitizer see overruns inside a chunk. */
#ifndef __has_feature
#define __has_feature(name) 0
#endif
#if defined(__SANITIZE_ADDRESS__) || __has_feature(address_sanitizer)
enum { GAP = 16 };
#else
enum { GAP = 0 };
#endif

typedef struct Chunk {
    struct Chunk *next;
    alignas(max_align_t) char data[];
} Chunk;

struct Arena {
    pthread_mutex_t mutex;
    Chunk *chunks;
    char *next;  /* the unused part of the current chunk */
    size_t left; /* and its size */
};

static void *must_have(void *memory)
{
    if (!memory) {
        fputs("syclink: error: out of memory\n", stderr);
        abort();
    }
    return memory;
}

void *must_calloc(size_t count, size_t size)
{
    return must_have(calloc(count ? count : 1, size));
}

Arena *arena_create(void)
{
    Arena *arena = must_calloc(1, sizeof *arena);
    pthread_mutex_init(&arena->mutex, NULL);
    return arena;
}

void arena_destroy(Arena *arena)
{
    if (!arena)
        return;
    for (Chunk *chunk = arena->chunks, *next; chunk; chunk = next) {
        next = chunk->next;
        free(chunk);
    }
    pthread_mutex_destroy(&arena->mutex);
    free(arena);
}

void arena_cleanup(Arena **arena)
{
    arena_destroy(*arena);
}

static char *add_chunk(Arena *arena, Chunk *chunk)
{
    chunk->next = arena->chunks;
    arena->chunks = chunk;
    return chunk->data;
}

void *arena_alloc(Arena *arena, size_t count, size_t size)
{
    size_t wanted;
    if (__builtin_mul_overflow(count, size, &wanted) || wanted > (size_t)-1 / 2)
        must_have(NULL);
    LOCK(&arena->mutex);
    if (wanted >= OWN_CHUNK_FROM)
        return add_chunk(arena, must_calloc(1, sizeof(Chunk) + wanted));

    size_t taken = (wanted + GAP + alignof(max_align_t)) & ~(alignof(max_align_t) - 1);
    if (taken > arena->left) {
        arena->next = add_chunk(arena, must_have(malloc(sizeof(Chunk) + CHUNK_SIZE)));
        arena->left = CHUNK_SIZE;
        ASAN_POISON_MEMORY_REGION(arena->next, CHUNK_SIZE);
    }
    char *block = arena->next;
    arena->next += taken;
    arena->left -= taken;
    ASAN_UNPOISON_MEMORY_REGION(block, wanted);
    return memset(block, 0, wanted);
}

void *arena_copy(Arena *arena, const void *data, size_t size)
{
    void *copy = arena_alloc(arena, 1, size + 1);
    if (size)
        memcpy(copy, data, size);
    return copy;
}
