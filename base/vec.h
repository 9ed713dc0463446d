/* A growing array in an arena. Zero is empty. A zeroed item always follows the last one, so an
 * array of pointers can be handed to exec. Pushing may move the items. */
#pragma once

#include "base/arena.h"

#include <stdlib.h>
#include <string.h>

#define VEC(Type)                                                                                  \
    struct {                                                                                       \
        Type *items;                                                                               \
        size_t count, capacity;                                                                    \
    }

__attribute__((returns_nonnull)) static inline void *
vec_make_room(Arena *arena, void *items, size_t count, size_t *capacity, size_t item_size)
{
    if (items && count + 2 <= *capacity)
        return items;
    *capacity = count * 2 + 4;
    void *grown = arena_alloc(arena, *capacity, item_size);
    if (items)
        memcpy(grown, items, count * item_size);
    return grown;
}

#define vec_push(arena, vec, ...)                                                                  \
    do {                                                                                           \
        __typeof__(vec) vec_ = (vec);                                                              \
        __typeof__(*vec_->items) item_ = (__VA_ARGS__);                                            \
        vec_->items =                                                                              \
            (__typeof__(vec_->items))vec_make_room((arena), (void *)vec_->items, vec_->count,      \
                                                   &vec_->capacity, sizeof(__typeof__(item_)));    \
        vec_->items[vec_->count++] = item_;                                                        \
    } while (0)

/* `item` points at each item in turn. The body must not push to the same array. */
#define vec_each(item, vec)                                                                        \
    for (__typeof__(*(vec)->items) *item = (vec)->items;                                           \
         (item) && (item) < (vec)->items + (vec)->count; (item)++)

#define vec_sort(vec, compare)                                                                     \
    do {                                                                                           \
        if ((vec)->count > 1)                                                                      \
            qsort((void *)(vec)->items, (vec)->count, sizeof(__typeof__(*(vec)->items)), compare); \
    } while (0)
