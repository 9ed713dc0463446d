#include "cache/remote/remote.h"

#include "base/clock.h"
#include "base/lock.h"

#include <poll.h>
#include <stdio.h>

enum {
    UNUSED_REMOTES_KEPT = 8,
    IDLE_CHANNELS_KEPT = 32,
    FIRST_BACKOFF_MS = 50,
    FIRST_PAUSE_SECONDS = 10,
    PAUSE_DOUBLINGS = 6,
};

typedef struct {
    bool is_on;
    unsigned count;
    int64_t until_ns;
    char cause[256];
} Pause;

struct Remote {
    Remotes *all; /* whose mutex guards the rest */
    Arena *arena;
    Endpoint endpoint;
    unsigned users, idle_count, samples;
    Channel *idle;
    int64_t round_trip_ns;
    Pause pauses[TRAFFIC_KINDS];
    RemoteProbe probe;
    struct Remote *next;
};

struct Remotes {
    pthread_mutex_t mutex;
    Remote *newest;
};

Remotes *remotes_create(void)
{
    Remotes *remotes = must_calloc(1, sizeof *remotes);
    pthread_mutex_init(&remotes->mutex, NULL);
    return remotes;
}

static void close_idle_channels(Remote *remote)
{
    for (Channel *channel; (channel = remote->idle); channel_destroy(channel))
        remote->idle = channel->next;
    remote->idle_count = 0;
}

/* A CI runner may bring a new token with every job. */
static void forget_unused(Remotes *remotes, unsigned kept)
{
    for (Remote **link = &remotes->newest, *remote; (remote = *link);) {
        if (remote->users || kept) {
            kept -= !remote->users;
            link = &remote->next;
            continue;
        }
        *link = remote->next;
        close_idle_channels(remote);
        arena_destroy(remote->arena);
    }
}

void remotes_destroy(Remotes *remotes)
{
    if (remotes)
        forget_unused(remotes, 0);
    free(remotes);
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
    Channel *channel = remote->idle;
    if (channel) {
        remote->idle = channel->next;
        remote->idle_count--;
    }
    return channel;
}

/* `get_ns` is 0 for a PUT. */
static bool keep_channel(Remote *remote, Channel *channel, int64_t get_ns)
{
    LOCK(&remote->all->mutex);
    if (get_ns && (!remote->samples++ || get_ns < remote->round_trip_ns))
        remote->round_trip_ns = get_ns;
    if (remote->idle_count == IDLE_CHANNELS_KEPT)
        return false;
    channel->next = remote->idle;
    remote->idle = channel;
    remote->idle_count++;
    return true;
}

static RemoteStatus send_once(Remote *remote, const RemoteRequest *request, bool may_reuse,
                              Error *err)
{
    Channel *channel = may_reuse ? take_idle_channel(remote) : NULL;
    channel = channel ? channel : channel_create(&remote->endpoint);
    int64_t started_ns = monotonic_ns();
    RemoteStatus status = remote->endpoint.backend->send(channel, request, err);
    if (status > REMOTE_ABSENT
        || !keep_channel(remote, channel, request->receiver ? monotonic_ns() - started_ns : 0))
        channel_destroy(channel);
    return status;
}

static bool add_to_buffer(void *buffer, Bytes piece, Error *err)
{
    (void)err;
    buffer_add(buffer, piece.data, piece.size);
    return true;
}

Receiver receiver_into(Buffer *buffer, uint64_t limit)
{
    return (Receiver){ add_to_buffer, buffer, limit };
}

typedef struct {
    const Receiver *receiver;
    bool has_begun;
} Relay;

static bool relay_piece(void *context, Bytes piece, Error *err)
{
    Relay *relay = context;
    relay->has_begun = true;
    return relay->receiver->take(relay->receiver->context, piece, err);
}

RemoteStatus remote_send(Remote *remote, const RemoteRequest *request, int attempts, Error *err)
{
    if (request->content.size > remote->endpoint.backend->object_limit)
        return remote_failure(err, REMOTE_UNFIT, "an object is larger than such a server takes");
    Relay relay = { request->receiver, false };
    Receiver watched = { relay_piece, &relay, request->receiver ? request->receiver->limit : 0 };
    RemoteRequest relayed = *request;
    relayed.receiver = request->receiver ? &watched : NULL;
    RemoteStatus status = send_once(remote, &relayed, true, err);
    for (int wait_ms = FIRST_BACKOFF_MS; status == REMOTE_BUSY && !relay.has_begun && --attempts;
         wait_ms *= 4) {
        /* The clock spreads out the many clients that a busy server has turned away together. */
        int jittered_ms = wait_ms / 2 + (int)(monotonic_ns() / 1000 % wait_ms);
        if (ms_until(request->deadline->at_ns) < 2 * jittered_ms)
            break;
        poll(&(struct pollfd){ request->deadline->cancel_fd, POLLIN, 0 }, 1, jittered_ms);
        status = send_once(remote, &relayed, false, err);
    }
    return status;
}

int64_t remote_round_trip_ns(Remote *remote, unsigned least_samples)
{
    LOCK(&remote->all->mutex);
    return remote->samples >= least_samples ? remote->round_trip_ns : 0;
}

static void extend(Pause *pause)
{
    unsigned doublings = pause->count < PAUSE_DOUBLINGS ? pause->count : PAUSE_DOUBLINGS;
    pause->until_ns = monotonic_ns() + ((FIRST_PAUSE_SECONDS * NS_PER_SECOND) << doublings);
    pause->count++;
}

static bool is_paused(const Remote *remote, Traffic traffic)
{
    const Pause *pause = &remote->pauses[traffic];
    return pause->is_on && (traffic == LOOKUPS || monotonic_ns() < pause->until_ns);
}

bool remote_pause(Remote *remote, Traffic traffic, const char *cause, const RemoteProbe *probe)
{
    LOCK(&remote->all->mutex);
    Pause *pause = &remote->pauses[traffic];
    if (is_paused(remote, traffic))
        return false;
    /* Trouble that has long been over does not count against it. */
    if (monotonic_ns() - pause->until_ns > (FIRST_PAUSE_SECONDS * NS_PER_SECOND) << PAUSE_DOUBLINGS)
        pause->count = 0;
    pause->is_on = true;
    extend(pause);
    snprintf(pause->cause, sizeof pause->cause, "%s", cause);
    if (probe)
        remote->probe = *probe;
    return true;
}

void remote_resume(Remote *remote, Traffic traffic)
{
    LOCK(&remote->all->mutex);
    remote->pauses[traffic].is_on = false;
}

const char *remote_pause_cause(Remote *remote, Traffic traffic, Arena *arena)
{
    LOCK(&remote->all->mutex);
    return is_paused(remote, traffic) ? text_copy(arena, remote->pauses[traffic].cause) : NULL;
}

bool remote_wants_probe(Remote *remote)
{
    LOCK(&remote->all->mutex);
    Pause *pause = &remote->pauses[LOOKUPS];
    bool is_due = pause->is_on && monotonic_ns() >= pause->until_ns;
    if (is_due)
        extend(pause);
    return is_due;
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
    Receiver receiver = receiver_into(&(Buffer){ .arena = arena }, ENOUGH);
    RemoteRequest request = { .name = probe.name, .receiver = &receiver, .deadline = &deadline };
    Error ignored;
    if (remote_send(remote, &request, 2, &ignored) <= REMOTE_UNFIT)
        remote_resume(remote, LOOKUPS);
}
