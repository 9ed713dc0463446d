/* The state of the remote cache. It cannot fail a link: trouble is counted, and ends in one
 * warning. Any thread. */
#pragma once

#include "cache/remote/remote.h"
#include "daemon/request/session.h"

/* The daemon's. */
typedef struct RemoteService {
    Remotes *remotes;
    struct Uploads *uploads;
} RemoteService;

/* A result of a kind that goes to remote caches, as the store has it. */
typedef struct {
    Digest key, local_key; /* of its action, and of its variant */
    bool is_nested;
} SharedPart;

typedef VEC(SharedPart) SharedParts;

/* One request's. */
typedef struct RemoteUse {
    pthread_mutex_t mutex;
    bool has_sought_remote;
    Remote *remote; /* NULL until then, and when the settings are wrong */

    /* Lookups run side by side, so waiting is counted while at least one does. */
    unsigned lookups_running;
    int64_t waiting_since_ns, waited_ns;
    int64_t saved_ns; /* what the hits so far would have taken to build */

    pthread_mutex_t parts_mutex;
    SharedParts parts; /* that it has used, for sharing.c */
} RemoteUse;

/* Call once the session's settings are known. remote_use_end also takes one that never began. */
void remote_use_begin(Session *session);
void remote_use_end(Session *session);

/* Fails with ERR_INPUT when the settings are wrong. The caller releases *remote. */
bool remote_use_open(Session *session, Remote **remote, Error *err);
/* NULL when there is none, or its settings are wrong. */
Remote *remote_in_use(Session *session);
