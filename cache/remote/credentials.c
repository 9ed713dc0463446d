#include "cache/remote/credentials.h"

#include "base/clock.h"
#include "base/lock.h"

/* Enough for a request with its retries, and for a clock that is a little off. */
#define RENEWAL_MARGIN_NS (300 * NS_PER_SECOND)

static Credentials copy_of(const Credentials *credentials, Arena *arena)
{
    return (Credentials){ text_copy(arena, credentials->key), text_copy(arena, credentials->secret),
                          text_copy(arena, credentials->token), credentials->expires_ns };
}

/* Those with less than twice the margin left serve for half of it, and not for one request each. */
static int64_t time_to_renew(const Credentials *credentials)
{
    if (!credentials->expires_ns)
        return INT64_MAX;
    int64_t half_ns = (credentials->expires_ns - wall_ns()) / 2;
    return credentials->expires_ns - (half_ns < RENEWAL_MARGIN_NS ? half_ns : RENEWAL_MARGIN_NS);
}

static bool has_valid_ones(const CredentialCache *cache)
{
    return cache->arena && (!cache->current.expires_ns || wall_ns() < cache->current.expires_ns);
}

void credential_cache_clear(CredentialCache *cache)
{
    arena_destroy(cache->arena);
    cache->arena = NULL;
}

void credential_cache_doubt(CredentialCache *cache)
{
    cache->is_in_doubt = true;
}

static RemoteStatus renew(CredentialCache *cache, CredentialsFetch *fetch, const Endpoint *endpoint,
                          int cancel_fd, Error *err)
{
    LOCAL_ARENA(arena);
    Credentials fetched;
    RemoteStatus status = fetch(endpoint, cancel_fd, arena, &fetched, err);
    if (status == REMOTE_CANCELLED)
        return status;
    if (status == REMOTE_OK) {
        credential_cache_clear(cache);
        cache->arena = arena_create();
        cache->current = copy_of(&fetched, cache->arena);
    } else if (!has_valid_ones(cache)) {
        cache->failure = *err;
        cache->failed_ns = monotonic_ns();
        return status;
    }
    /* After a failure the old ones serve on, since they may outlast the trouble. */
    cache->renew_ns = time_to_renew(&cache->current);
    cache->is_in_doubt = false;
    return REMOTE_OK;
}

RemoteStatus credential_cache_get(CredentialCache *cache, CredentialsFetch *fetch,
                                  const Endpoint *endpoint, int cancel_fd, Arena *arena,
                                  Credentials *credentials, Error *err)
{
    int64_t asked_ns = monotonic_ns();
    LOCK(&cache->mutex);
    /* Those who waited for a fetch share its failure, or each would wait for one more. */
    if (cache->failed_ns > asked_ns) {
        *err = cache->failure;
        return REMOTE_BROKEN;
    }
    if (!cache->arena || cache->is_in_doubt || wall_ns() >= cache->renew_ns) {
        RemoteStatus status = renew(cache, fetch, endpoint, cancel_fd, err);
        if (status != REMOTE_OK)
            return status;
    }
    *credentials = copy_of(&cache->current, arena);
    return REMOTE_OK;
}
