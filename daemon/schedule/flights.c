#include "daemon/schedule/flights.h"

#include "base/clock.h"
#include "base/lock.h"

#define STALL_NS NS_PER_SECOND

typedef struct Follower {
    Quota *quota;
    const Flight *awaited; /* NULL once it has ended */
    pthread_cond_t wake;
    TAILQ_ENTRY(Follower) place;
} Follower;

struct Flights {
    pthread_mutex_t mutex;
    TAILQ_HEAD(, Flight) running;
    TAILQ_HEAD(, Follower) followers;
};

Flights *flights_create(Arena *arena)
{
    Flights *flights = arena_new(arena, Flights);
    pthread_mutex_init(&flights->mutex, NULL);
    TAILQ_INIT(&flights->running);
    TAILQ_INIT(&flights->followers);
    return flights;
}

static bool is_stalled(const Quota *quota)
{
    int64_t since_ns = quota->held_up_since_ns ? *quota->held_up_since_ns : 0;
    return since_ns && monotonic_ns() - since_ns > STALL_NS;
}

static void cancel_if_unwanted(Flights *flights, Quota *quota)
{
    if (!quota->is_abandoned)
        return;
    list_each (follower, &flights->followers)
        if (follower->awaited && follower->awaited->leader == quota
            && !follower->quota->is_abandoned)
            return;
    quota_cancel(quota);
    list_each (follower, &flights->followers)
        if (follower->quota == quota)
            pthread_cond_signal(&follower->wake);
}

static const Flight *find_progressing(const Flights *flights, const Digest *key)
{
    list_each (flight, &flights->running)
        if (digest_equal(&flight->key, key) && !is_stalled(flight->leader))
            return flight;
    return NULL;
}

/* The lock is held, except while it sleeps. It wakes now and then to see if the leader
 * has stalled. */
static bool await_turn(Flights *flights, Follower *follower, const Digest *key, Error *err)
{
    while (cancellation_check(follower->quota->cancellation, err)) {
        follower->awaited = find_progressing(flights, key);
        if (!follower->awaited)
            return true;
        if (!follower->quota->in_background)
            quota_bring_to_foreground(follower->awaited->leader);
        struct timespec recheck = timespec_of(wall_ns() + STALL_NS);
        pthread_cond_timedwait(&follower->wake, &flights->mutex, &recheck);
    }
    return false;
}

static void take_off(Flights *flights, Quota *quota, const Digest *key, Flight *flight)
{
    *flight = (Flight){ .flights = flights, .key = *key, .leader = quota };
    TAILQ_INSERT_TAIL(&flights->running, flight, place);
}

bool flight_begin(Flights *flights, Quota *quota, const Digest *key, Flight *flight, Error *err)
{
    Follower follower = { .quota = quota, .wake = PTHREAD_COND_INITIALIZER };
    LOCK(&flights->mutex);
    TAILQ_INSERT_TAIL(&flights->followers, &follower, place);
    bool has_turn = await_turn(flights, &follower, key, err);
    TAILQ_REMOVE(&flights->followers, &follower, place);
    if (has_turn)
        take_off(flights, quota, key, flight);
    return has_turn;
}

bool flight_try_begin(Flights *flights, Quota *quota, const Digest *key, Flight *flight)
{
    LOCK(&flights->mutex);
    if (find_progressing(flights, key))
        return false;
    take_off(flights, quota, key, flight);
    return true;
}

void flight_end(Flight *flight)
{
    Flights *flights = flight->flights;
    LOCK(&flights->mutex);
    TAILQ_REMOVE(&flights->running, flight, place);
    list_each (follower, &flights->followers)
        if (follower->awaited == flight) {
            follower->awaited = NULL;
            pthread_cond_signal(&follower->wake);
        }
    cancel_if_unwanted(flights, flight->leader);
}

void flights_abandon(Flights *flights, Quota *quota)
{
    LOCK(&flights->mutex);
    quota->is_abandoned = true;
    cancel_if_unwanted(flights, quota);
    /* It may have been the last to wait for one of these. */
    list_each (flight, &flights->running)
        cancel_if_unwanted(flights, flight->leader);
}

unsigned flights_waiting(Flights *flights)
{
    LOCK(&flights->mutex);
    unsigned count = 0;
    list_each (follower, &flights->followers)
        count++;
    return count;
}
