/* Requests come and go, but what they learn of a remote must stay: its open connections, its round
 * trip and its pauses. So remotes are found by their whole endpoint, credentials included, and
 * count their users; a few that have none are kept for the next request. One mutex guards them
 * all. It is never held while a request is sent: the sender takes a channel out of the idle list,
 * and puts it back only after a whole answer. */
#include "cache/remote/remote.h"

#include "base/clock.h"
#include "base/files.h"
#include "base/lock.h"
#include "base/map.h"
#include "cache/remote/circuit_breaker.h"

#include <poll.h>

#define X(name, ...) { &name##_backend, (const char *const[]){ __VA_ARGS__, NULL } },
static const struct {
    const RemoteBackend *backend;
    const char *const *schemes;
} backends[] = { REMOTE_BACKENDS(X) };
#undef X

/* The variable wins over the file, and both over the URL. */
static bool read_secret(const char *given, const char *path, const char *cwd, Arena *arena,
                        const char **secret, Error *err)
{
    if (!*given && *path)
        return secret_read(path, cwd, arena, secret, err);
    return secret_parse(bytes_of(*given ? given : *secret), "a secret", arena, secret, err);
}

static bool choose_backend(Endpoint *endpoint, Error *err)
{
    LOCAL_ARENA(arena);
    Strings known = { 0 };
    for (size_t i = 0; i < COUNT_OF(backends); i++) {
        Strings schemes = strings_from(arena, backends[i].schemes);
        strings_append(arena, &known, &schemes);
        if (strings_contain(&schemes, endpoint->scheme))
            endpoint->backend = backends[i].backend;
    }
    if (!endpoint->backend)
        return fail(err, ERR_INPUT, "its scheme must be one of %s",
                    strings_join(arena, &known, ", "));
    return true;
}

bool endpoint_find(const Settings *settings, const Strings *env, const char *cwd, Arena *arena,
                   Endpoint *endpoint, Error *err)
{
    const Setting *of = settings->of;
    *endpoint = endpoint_empty();
    endpoint->shown = setting_shown(settings, SETTING_REMOTE, arena);
    endpoint->ca_file = of[SETTING_REMOTE_CA_FILE].text;
    if (!endpoint_parse_url(endpoint, of[SETTING_REMOTE].text, arena, err)
        || !choose_backend(endpoint, err)
        || !read_secret(of[SETTING_REMOTE_TOKEN].text, of[SETTING_REMOTE_TOKEN_FILE].text, cwd,
                        arena, &endpoint->token, err)
        || !read_secret(of[SETTING_REMOTE_PASSWORD].text, of[SETTING_REMOTE_PASSWORD_FILE].text,
                        cwd, arena, &endpoint->password, err)
        || !endpoint->backend->complete(endpoint, env, cwd, arena, err))
        return false;
    if (*endpoint->ca_file)
        endpoint->ca_file = path_join(arena, cwd, endpoint->ca_file);
    return true;
}

enum {
    UNUSED_REMOTES_KEPT = 8,
    IDLE_CHANNELS_KEPT = 32,
    FIRST_BACKOFF_MS = 50,
    RESULTS_KEPT = 200000,
};

/* A server evicts, or is emptied, without telling us. */
#define RESULTS_KEPT_NS (3600 * NS_PER_SECOND)

struct Remote {
    Remotes *all;
    Arena *arena; /* holds this struct and the endpoint's texts */
    Endpoint endpoint;
    CredentialCache credentials;

    /* The mutex of `all` guards the rest. */
    unsigned users;
    Channel *idle[IDLE_CHANNELS_KEPT]; /* open connections that no request is using */
    unsigned idle_count;
    int64_t round_trip_ns; /* of the quickest GET */
    unsigned samples;      /* how many GETs were timed */
    CircuitBreaker pauses[TRAFFIC_KINDS];
    RemoteProbe probe; /* what ends the pause of lookups */
    Map results;       /* a set, for remote_note_result, in an arena of its own; zero while empty */
    int64_t results_since_ns;
    struct Remote *next;
};

struct Remotes {
    pthread_mutex_t mutex;
    Remote *newest;
};

Remotes *remotes_create(Arena *arena)
{
    Remotes *remotes = arena_new(arena, Remotes);
    pthread_mutex_init(&remotes->mutex, NULL);
    return remotes;
}

static void forget_results(Remote *remote)
{
    arena_destroy(remote->results.arena);
    remote->results = (Map){ 0 };
}

/* A CI runner may bring a new token with every job. */
static void forget_unused(Remotes *remotes, unsigned kept)
{
    Remote **link = &remotes->newest;
    while (*link) {
        Remote *remote = *link;
        if (remote->users) {
            link = &remote->next;
        } else if (kept) {
            kept--;
            link = &remote->next;
        } else {
            *link = remote->next;
            while (remote->idle_count)
                channel_destroy(remote->idle[--remote->idle_count]);
            forget_results(remote);
            credential_cache_clear(&remote->credentials);
            arena_destroy(remote->arena);
        }
    }
}

void remotes_destroy(Remotes *remotes)
{
    forget_unused(remotes, 0);
}

Remote *remote_acquire(Remotes *remotes, const Endpoint *endpoint)
{
    LOCK(&remotes->mutex);
    Remote *remote = remotes->newest;
    while (remote && !endpoint_equal(&remote->endpoint, endpoint))
        remote = remote->next;
    if (!remote) {
        forget_unused(remotes, UNUSED_REMOTES_KEPT);
        Arena *arena = arena_create();
        remote = arena_new(arena, Remote);
        *remote = (Remote){ .all = remotes,
                            .arena = arena,
                            .endpoint = endpoint_copy(endpoint, arena),
                            .credentials = CREDENTIAL_CACHE_EMPTY,
                            .pauses[LOOKUPS].needs_probe = true,
                            .next = remotes->newest };
        remotes->newest = remote;
    }
    remote->users++;
    return remote;
}

Remote *remote_share(Remote *remote)
{
    LOCK(&remote->all->mutex);
    remote->users++;
    return remote;
}

void remote_release(Remote *remote)
{
    if (!remote)
        return;
    LOCK(&remote->all->mutex);
    remote->users--;
}

const Endpoint *remote_endpoint(const Remote *remote)
{
    return &remote->endpoint;
}

static Channel *take_idle_channel(Remote *remote)
{
    LOCK(&remote->all->mutex);
    return remote->idle_count ? remote->idle[--remote->idle_count] : NULL;
}

/* False when enough are idle. */
static bool keep_channel(Remote *remote, Channel *channel)
{
    LOCK(&remote->all->mutex);
    if (remote->idle_count == IDLE_CHANNELS_KEPT)
        return false;
    remote->idle[remote->idle_count++] = channel;
    return true;
}

static void note_round_trip(Remote *remote, int64_t elapsed_ns)
{
    LOCK(&remote->all->mutex);
    if (!remote->samples || elapsed_ns < remote->round_trip_ns)
        remote->round_trip_ns = elapsed_ns;
    remote->samples++;
}

static RemoteStatus send_once(Remote *remote, const RemoteRequest *request, bool may_reuse,
                              Error *err)
{
    Channel *channel = NULL;
    if (may_reuse)
        channel = take_idle_channel(remote);
    if (!channel)
        channel = channel_create(&remote->endpoint);
    int64_t started_ns = monotonic_ns();
    RemoteStatus status = remote->endpoint.backend->send(channel, request, err);
    bool is_answer = remote_status_is_answer(status);
    if (is_answer && request->receiver)
        note_round_trip(remote, monotonic_ns() - started_ns);
    if (!is_answer || !keep_channel(remote, channel))
        channel_destroy(channel);
    return status;
}

static RemoteStatus get_credentials(Remote *remote, int cancel_fd, Arena *arena,
                                    Credentials *credentials, Error *err)
{
    CredentialsFetch *fetch = remote->endpoint.backend->fetch_credentials;
    if (!fetch)
        return REMOTE_OK;
    return credential_cache_get(&remote->credentials, fetch, &remote->endpoint, cancel_fd, arena,
                                credentials, err);
}

RemoteStatus remote_fetch_credentials(Remote *remote, int cancel_fd, Error *err)
{
    LOCAL_ARENA(arena);
    return get_credentials(remote, cancel_fd, arena, &(Credentials){ 0 }, err);
}

RemoteStatus remote_send(Remote *remote, const RemoteRequest *request, int attempts, Error *err)
{
    if (request->content.size > remote->endpoint.backend->object_limit)
        return remote_failure(err, REMOTE_UNFIT, "an object is larger than such a server takes");
    RemoteRequest with_keys = *request;
    LOCAL_ARENA(arena);
    int64_t started_ns = monotonic_ns();
    RemoteStatus status =
        get_credentials(remote, request->deadline->cancel_fd, arena, &with_keys.credentials, err);
    if (status != REMOTE_OK)
        return status;
    deadline_postpone(request->deadline, monotonic_ns() - started_ns);
    status = send_once(remote, &with_keys, true, err);
    int wait_ms = FIRST_BACKOFF_MS;
    for (int tried = 1; tried < attempts && status == REMOTE_BUSY; tried++) {
        if (request->receiver && request->receiver->has_begun)
            break;
        /* The clock spreads out the many clients that a busy server has turned away together. */
        int jittered_ms = wait_ms / 2 + (int)(monotonic_ns() / 1000 % wait_ms);
        if (ms_until(request->deadline->at_ns) < 2 * jittered_ms)
            break;
        poll(&(struct pollfd){ request->deadline->cancel_fd, POLLIN, 0 }, 1, jittered_ms);
        status = send_once(remote, &with_keys, false, err);
        wait_ms *= 4;
    }
    if (status == REMOTE_BROKEN)
        credential_cache_doubt(&remote->credentials);
    return status;
}

static bool add_to_buffer(void *buffer, Bytes piece, Error *err)
{
    (void)err;
    buffer_add(buffer, piece.data, piece.size);
    return true;
}

RemoteStatus remote_get(Remote *remote, const char *name, uint64_t limit, Deadline deadline,
                        int attempts, Buffer *content, Error *err)
{
    Receiver receiver = { .take = add_to_buffer, .context = content, .limit = limit };
    RemoteRequest request = { .name = name, .receiver = &receiver, .deadline = &deadline };
    return remote_send(remote, &request, attempts, err);
}

int64_t remote_round_trip_ns(Remote *remote, unsigned least_samples)
{
    LOCK(&remote->all->mutex);
    return remote->samples >= least_samples ? remote->round_trip_ns : 0;
}

bool remote_note_result(Remote *remote, const Digest *name)
{
    LOCK(&remote->all->mutex);
    int64_t now = monotonic_ns();
    if (remote->results.count == RESULTS_KEPT || now - remote->results_since_ns > RESULTS_KEPT_NS)
        forget_results(remote);
    if (!remote->results.arena) {
        remote->results.arena = arena_create();
        remote->results_since_ns = now;
    }
    Bytes key = digest_bytes(name);
    if (map_find(&remote->results, key))
        return false;
    key.data = arena_copy(remote->results.arena, key.data, key.size);
    map_set(&remote->results, key, remote);
    return true;
}

void remote_forget_results(Remote *remote)
{
    LOCK(&remote->all->mutex);
    forget_results(remote);
}

void remotes_forget_results(Remotes *remotes)
{
    LOCK(&remotes->mutex);
    for (Remote *remote = remotes->newest; remote; remote = remote->next)
        forget_results(remote);
}

bool remote_pause(Remote *remote, Traffic traffic, const char *cause, const RemoteProbe *probe)
{
    LOCK(&remote->all->mutex);
    if (!breaker_open(&remote->pauses[traffic], cause, monotonic_ns()))
        return false;
    if (probe)
        remote->probe = *probe;
    return true;
}

void remote_resume(Remote *remote, Traffic traffic)
{
    LOCK(&remote->all->mutex);
    breaker_close(&remote->pauses[traffic]);
}

const char *remote_pause_cause(Remote *remote, Traffic traffic, Arena *arena)
{
    LOCK(&remote->all->mutex);
    const CircuitBreaker *pause = &remote->pauses[traffic];
    if (!breaker_is_open(pause, monotonic_ns()))
        return NULL;
    return text_copy(arena, pause->cause);
}

bool remote_wants_probe(Remote *remote)
{
    LOCK(&remote->all->mutex);
    return breaker_claim_probe(&remote->pauses[LOOKUPS], monotonic_ns());
}

static RemoteProbe pending_probe(Remote *remote)
{
    LOCK(&remote->all->mutex);
    return remote->probe;
}

void remote_probe(Remote *remote)
{
    enum { ENOUGH = 4 << 20 };
    RemoteProbe probe = pending_probe(remote);
    Deadline deadline = deadline_in(probe.within_ns, 10 * NS_PER_SECOND, -1);
    LOCAL_ARENA(arena);
    Buffer content = { .arena = arena };
    Error ignored;
    RemoteStatus status = remote_get(remote, probe.name, ENOUGH, deadline, 2, &content, &ignored);
    /* An object that is too large for the probe still shows that the server works. */
    if (remote_status_is_answer(status) || status == REMOTE_UNFIT)
        remote_resume(remote, LOOKUPS);
}
