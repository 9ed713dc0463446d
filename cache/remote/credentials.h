/* Keys that a program or a service hands out for a while, and a cache of them. */
#pragma once

#include "cache/remote/channel.h"

#include <pthread.h>
#include <stdatomic.h>

/* The longest that a link waits for them. */
enum { CREDENTIALS_PATIENCE_SECONDS = 10 };

typedef struct {
    const char *key, *secret, *token; /* the token may be "" */
    int64_t expires_ns;               /* by the wall clock; 0 for never */
} Credentials;

/* Returns REMOTE_OK, REMOTE_BROKEN or REMOTE_CANCELLED. */
typedef RemoteStatus CredentialsFetch(const Endpoint *endpoint, int cancel_fd, Arena *arena,
                                      Credentials *credentials, Error *err);

/* Keeps one remote's credentials, and fetches new ones before they expire. Any thread. Start from
 * CREDENTIAL_CACHE_EMPTY. */
typedef struct {
    pthread_mutex_t mutex; /* held during a fetch, so that one serves all who wait */
    Arena *arena;          /* of `current`; NULL when there are none */
    Credentials current;
    int64_t renew_ns; /* by the wall clock */
    atomic_bool is_in_doubt;
    int64_t failed_ns; /* when the last fetch failed, by the monotonic clock */
    Error failure;
} CredentialCache;

#define CREDENTIAL_CACHE_EMPTY { .mutex = PTHREAD_MUTEX_INITIALIZER }

/* Copies them into `arena`. Returns as `fetch` does. */
RemoteStatus credential_cache_get(CredentialCache *cache, CredentialsFetch *fetch,
                                  const Endpoint *endpoint, int cancel_fd, Arena *arena,
                                  Credentials *credentials, Error *err);
/* After a refusal: they may have been revoked, so the next caller fetches new ones. */
void credential_cache_doubt(CredentialCache *cache);
/* When no other thread uses it. */
void credential_cache_clear(CredentialCache *cache);
