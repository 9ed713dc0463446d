/* One request's dealings with the remote cache and the cluster. Neither can fail a link: trouble is
 * counted, and ends in one warning. Any thread. */
#pragma once

#include "base/text.h"

#include <pthread.h>

typedef struct {
    pthread_mutex_t mutex;
    bool has_sought_remote;
    struct Remote *remote;

    /* Lookups run side by side, so waiting is counted while at least one does. */
    unsigned lookups_running;
    int64_t waiting_since_ns, waited_ns, saved_ns;

    unsigned cluster_successes, cluster_failures;
} Farm;

typedef struct Session Session;

/* Call once the settings are known. */
void farm_begin(Session *session);
void farm_end(Session *session);

/* The client's environment and folder; for a shared daemon, its own. */
Strings farm_environment(const Session *session);
const char *farm_folder(const Session *session);

/* Fails with ERR_INPUT when the settings are wrong. The caller releases *remote. */
bool farm_open_remote(Session *session, struct Remote **remote, Error *err);
/* NULL when there is none, or its settings are wrong. */
struct Remote *farm_remote(Session *session);
