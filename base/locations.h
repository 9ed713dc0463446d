/* Where the store, the socket and our own programs are. */
#pragma once

#include "base/settings.h"

typedef struct {
    const char *root;  /* the `dir` setting, absolute; it may hold other things */
    const char *store; /* our private directory inside it */
    const char *socket;
    bool on_network; /* or on a file system that we do not know; each host then has its own store */
} Locations;

/* Creates nothing. Fails with ERR_SYSTEM when no setting or home directory gives a place. */
bool locations_find(const Settings *settings, Arena *arena, Locations *locations, Error *err);
/* Creates the store's directory, and makes sure that it is ours and private. */
bool locations_prepare(const Locations *locations, Error *err);

/* Clients with no daemon at hand append counter names to this file of the store, one to a line. */
#define PENDING_COUNTS_FILE "pending-counts"
/* A daemon appends its messages to this file of the store. */
#define DAEMON_LOG_FILE "daemon.log"

/* A path under the prefix that the running program is installed in. */
const char *installed_path(Arena *arena, const char *relative);

extern const char syclink_version[];
/* Changes with any source file, so that a client can tell an outdated daemon. */
extern const char syclink_build_id[];
