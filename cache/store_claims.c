#include "cache/store_claims.h"

#include "cache/store_internal.h"

static bool overlap(const Claim *a, const Claim *b)
{
    for (size_t i = 0; i < a->count; i++)
        for (size_t j = 0; j < b->count; j++)
            if (digest_equal(&a->blobs[i].digest, &b->blobs[j].digest))
                return true;
    return false;
}

static bool is_contested(const Claim *claim)
{
    list_each (other, &claim->store->claims)
        if (overlap(claim, other))
            return true;
    return false;
}

void claim_begin(Claim *claim)
{
    Store *store = claim->store;
    LOCK(&store->mutex);
    while (store->is_ending_turn || is_contested(claim))
        pthread_cond_wait(&store->claim_ended, &store->mutex);
    store_take_turn(store);
    TAILQ_INSERT_TAIL(&store->claims, claim, place);
}

void claim_end(Claim *claim)
{
    Store *store = claim->store;
    LOCK(&store->mutex);
    TAILQ_REMOVE(&store->claims, claim, place);
    pthread_cond_broadcast(&store->claim_ended);
}

void claims_await_all(Store *store)
{
    while (!TAILQ_EMPTY(&store->claims))
        pthread_cond_wait(&store->claim_ended, &store->mutex);
}
