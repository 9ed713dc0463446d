/* A mutex that is held for a block, and so released on every way out of it. */
#pragma once

#include <pthread.h>

static inline pthread_mutex_t *lock_take(pthread_mutex_t *mutex)
{
    pthread_mutex_lock(mutex);
    return mutex;
}

static inline void lock_release(pthread_mutex_t **mutex)
{
    pthread_mutex_unlock(*mutex);
}

/* Holds the mutex until the end of the block. */
#define LOCK(mutex)                                                                                \
    __attribute__((cleanup(lock_release), unused)) pthread_mutex_t *held_mutex = lock_take(mutex)
