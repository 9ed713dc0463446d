/* Keys that a program or a service hands out for a while. */
#pragma once

#include "cache/remote/channel.h"

/* The longest that a link waits for them. */
enum { CREDENTIALS_PATIENCE_SECONDS = 10 };

typedef struct {
    const char *key, *secret, *token; /* the token may be "" */
    int64_t expires_ns;               /* by the wall clock; 0 for never */
} Credentials;

/* Takes the fields of an answer, of which a missing one is "". `source` names who gave it. */
bool credentials_accept(Credentials *credentials, const char *expiration, const char *source,
                        Error *err);

/* Returns REMOTE_OK, REMOTE_BROKEN or REMOTE_CANCELLED. */
typedef RemoteStatus CredentialsFetch(const Endpoint *endpoint, int cancel_fd, Arena *arena,
                                      Credentials *credentials, Error *err);
