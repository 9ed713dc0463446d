/* A kind of server. It only gets and puts objects named "ac/HEX" or "cas/HEX"; formats, retries and
 * the circuit breaker are common to all. To add one, define NAME_backend in a backend_*.c and
 * give it a row in REMOTE_BACKENDS. */
#pragma once

#include "cache/remote/credentials.h"

/* Takes an object as it arrives. Returning false ends the request as REMOTE_UNFIT. */
typedef struct {
    bool (*take)(void *context, Bytes piece, Error *err);
    void *context;
    uint64_t limit; /* a larger object is REMOTE_UNFIT */
    bool has_begun; /* so another try would give it some bytes twice */
} Receiver;

static inline bool receiver_take(Receiver *receiver, Bytes piece, Error *err)
{
    receiver->has_begun = true;
    return receiver->take(receiver->context, piece, err);
}

typedef struct {
    const char *name;
    Receiver *receiver; /* for a GET; NULL for a PUT */
    Bytes content;      /* of a PUT */
    Deadline *deadline;
    Credentials credentials; /* set by remote_send, if the back end fetches any */
} RemoteRequest;

struct RemoteBackend {
    /* Fills in defaults and what the environment says. Fails with ERR_INPUT. It is called for
     * each link, and so runs and sends nothing. */
    bool (*complete)(Endpoint *endpoint, const Strings *env, const char *cwd, Arena *arena,
                     Error *err);
    CredentialsFetch *fetch_credentials; /* NULL where they are always those of the endpoint */
    /* One try. The channel is used again only after REMOTE_OK or REMOTE_ABSENT. */
    RemoteStatus (*send)(Channel *channel, const RemoteRequest *request, Error *err);
    uint64_t object_limit; /* the most bytes that a PUT may carry */
};

/* Each with its URL schemes. */
/* clang-format off */
#define REMOTE_BACKENDS(X) \
    X(http,  "http", "https") \
    X(s3,    "s3") \
    X(redis, "redis", "rediss")
/* clang-format on */

#define X(name, ...) extern const RemoteBackend name##_backend;
REMOTE_BACKENDS(X)
#undef X
