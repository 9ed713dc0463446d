/* A mutex that is held for a block, and so released on every way out of it.
 *
 * The daemon's main locks are taken in this order, outermost first:
 *
 * 1. A tool's self-tests, held while their actions are performed.
 * 2. The passes of a compile, released while a pass runs.
 * 3. A queue of actions, held during its `on_done`, and released while it looks up or runs one.
 * 4. A request's snapshot of the client; then one of its blobs, or its directory in the client.
 *    Each may be held while the client is asked. A blob that is being made again also holds its
 *    maker, and then takes the blobs that it is made from.
 * 5. The connection to a client, which allows one question at a time. The event loop delivers the
 *    answer without any lock above.
 * 6. The flights, and then the scheduler, which never calls them. The leader of a file's hashing
 *    takes no lock above this one.
 * 7. The store's tidying, and then a claim on some blobs. A hit needs neither.
 * 8. The store, the memo of file digests, or the remotes. These three are never nested.
 * 9. The slots of Slurm allocations, under which no other is taken.
 * 10. An arena, so memory may be allocated under any other lock. */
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
