/* A remote cache, as all requests with the same address and credentials share it: its open
 * connections, its round trip, and its circuit breakers. Any thread. */
#pragma once

#include "base/settings.h"
#include "cache/digest.h"
#include "cache/remote/backend.h"

/* Makes an endpoint from the settings and the environment, and chooses its back end. Relative files
 * are sought in `cwd`. Fails with ERR_INPUT. */
bool endpoint_find(const Settings *settings, const Strings *env, const char *cwd, Arena *arena,
                   Endpoint *endpoint, Error *err);

typedef struct Remotes Remotes;
typedef struct Remote Remote;

Remotes *remotes_create(Arena *arena);
/* Every remote must have been released. */
void remotes_destroy(Remotes *remotes);

Remote *remote_acquire(Remotes *remotes, const Endpoint *endpoint);
Remote *remote_share(Remote *remote);
/* Takes NULL too. */
void remote_release(Remote *remote);
const Endpoint *remote_endpoint(const Remote *remote);

/* Has the credentials ready, as remote_send would. That may take CREDENTIALS_PATIENCE_SECONDS,
 * which is not counted against a request's deadline. */
RemoteStatus remote_fetch_credentials(Remote *remote, int cancel_fd, Error *err);
/* Tries up to `attempts` times while the server is busy, unless part of an object has arrived. */
RemoteStatus remote_send(Remote *remote, const RemoteRequest *request, int attempts, Error *err);
/* The same, for a GET of up to `limit` bytes into memory. */
RemoteStatus remote_get(Remote *remote, const char *name, uint64_t limit, Deadline deadline,
                        int attempts, Buffer *content, Error *err);
/* The quickest GET so far; 0 until there have been `least_samples`. */
int64_t remote_round_trip_ns(Remote *remote, unsigned least_samples);

/* Notes that a result is on the remote, or on its way, and returns whether that was unknown. The
 * notes last for up to an hour. */
bool remote_note_result(Remote *remote, const Digest *name);
void remote_forget_results(Remote *remote);
void remotes_forget_results(Remotes *remotes);

/* Lookups and uploads are paused apart: a server too slow to wait for may still take uploads. */
typedef enum { LOOKUPS, UPLOADS, TRAFFIC_KINDS } Traffic;

/* What the remote must manage before links wait for it again. */
typedef struct {
    char name[80];
    int64_t within_ns;
} RemoteProbe;

/* A pause lasts longer after recent ones of its kind, as circuit_breaker.h says. Returns false if
 * it was paused already. `probe` is for lookups; a pause of uploads just runs out. */
bool remote_pause(Remote *remote, Traffic traffic, const char *cause, const RemoteProbe *probe);
void remote_resume(Remote *remote, Traffic traffic);
/* Why it is paused, or NULL. */
const char *remote_pause_cause(Remote *remote, Traffic traffic, Arena *arena);
/* True for one caller, when paused lookups are due for remote_probe. */
bool remote_wants_probe(Remote *remote);
/* Repeats the request that failed, and resumes lookups if it now goes well. */
void remote_probe(Remote *remote);
