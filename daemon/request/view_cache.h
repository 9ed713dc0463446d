/* What view.c has found out for one request. Only that module looks inside. */
#pragma once

#include "base/map.h"

#include <pthread.h>

typedef struct {
    pthread_mutex_t mutex; /* held while the client is asked */
    Map roots;             /* by name */
    Map spots;             /* by look and path */
    Map states;            /* by encoded reads */
    Map named;             /* what the journal has been told of */
} ViewCache;

static inline ViewCache view_cache_empty(Arena *arena)
{
    Map empty = { .arena = arena };
    return (ViewCache){ PTHREAD_MUTEX_INITIALIZER, empty, empty, empty, empty };
}
