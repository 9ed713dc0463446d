/* A request's use of the remote cache, and which results go to it and come from it. It cannot fail
 * a link: trouble is counted, and ends in one warning. Any thread. */
#pragma once

#include "cache/remote/remote.h"
#include "daemon/action/action.h"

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

    SharedParts parts; /* that it has used */
} RemoteUse;

/* Call once the session's settings are known. */
void remote_use_begin(Session *session);
void remote_use_end(Session *session);

/* Fails with ERR_INPUT when the settings are wrong. The caller releases *remote. */
bool remote_use_open(Session *session, Remote **remote, Error *err);
/* NULL when there is none, or its settings are wrong. */
Remote *remote_in_use(Session *session);

/* A hit on a whole link never meets the images and AOT results inside it, which are what other
 * machines need after an edit. So a nested action that is built leaves a list of them in the
 * store. Any thread. */
SharedPart shared_part_of(const Action *action);

/* Notes that the request has used this shared result. */
void shared_parts_add(Session *session, const Action *action);
/* How many it has used so far. */
size_t shared_parts_count(Session *session);
/* Keeps those from number `first` on as the parts of `whole`. They include any that the request
 * used for other actions meanwhile, which other machines want no less. */
void shared_parts_save(Session *session, const Action *whole, size_t first);
/* None if the list has been evicted, or the whole was downloaded. */
SharedParts shared_parts_load(Store *store, const SharedPart *whole, Arena *arena);

bool sharing_takes(const Session *session, const ActionKind *kind);
/* A nested action always does, since it may stand for any amount of work. */
bool outweighs_round_trip(Remote *remote, bool is_nested, uint64_t cost_us);
/* `max_size` is the setting remote_max_size. */
bool record_fits_remote(const Record *record, uint64_t max_size);
