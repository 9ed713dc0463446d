#include "daemon/schedule/flights.h"

#include "base/clock.h"
#include "base/lock.h"
#include "daemon/schedule/scheduler.h"

#define STALL_NS NS_PER_SECOND

typedef struct Follower {
    Session *session;
    const Flight *awaited; /* NULL once it has ended */
    pthread_cond_t wake;
    TAILQ_ENTRY(Follower) place;
} Follower;

struct Flights {
    pthread_mutex_t mutex;
    TAILQ_HEAD(, Flight) running;
    TAILQ_HEAD(, Follower) followers;
};

Flights *flights_create(void)
{
    Flights *flights = must_calloc(1, sizeof *flights);
    pthread_mutex_init(&flights->mutex, NULL);
    TAILQ_INIT(&flights->running);
    TAILQ_INIT(&flights->followers);
    return flights;
}

void flights_destroy(Flights *flights)
{
    free(flights);
}

static bool has_left(const Session *session)
{
    return session->peer && session->peer->gone;
}

static bool is_stalled(const Session *session)
{
    int64_t asked_at = session->peer ? session->peer->asked_at_ns : 0;
    return asked_at && monotonic_ns() - asked_at > STALL_NS;
}

static void cancel_if_unwanted(Flights *flights, Session *session)
{
    if (!has_left(session))
        return;
    list_each (follower, &flights->followers)
        if (follower->awaited && follower->awaited->leader == session
            && !has_left(follower->session))
            return;
    session_cancel(session);
    list_each (follower, &flights->followers)
        if (follower->session == session)
            pthread_cond_signal(&follower->wake);
}

static const Flight *find_progressing(const Flights *flights, const Digest *key)
{
    list_each (flight, &flights->running)
        if (digest_equal(&flight->key, key) && !is_stalled(flight->leader))
            return flight;
    return NULL;
}

bool flight_begin(Session *session, const Digest *key, Flight *flight, Error *err)
{
    Flights *flights = session->services->flights;
    Follower follower = { .session = session, .wake = PTHREAD_COND_INITIALIZER };
    LOCK(&flights->mutex);
    TAILQ_INSERT_TAIL(&flights->followers, &follower, place);
    bool wanted;
    while ((wanted = session_is_wanted(session, err))
           && (follower.awaited = find_progressing(flights, key))) {
        if (!session->in_background
            && atomic_exchange(&follower.awaited->leader->in_background, false))
            scheduler_reconsider(session->services->scheduler);
        struct timespec recheck = timespec_of(wall_ns() + STALL_NS);
        pthread_cond_timedwait(&follower.wake, &flights->mutex, &recheck);
    }
    TAILQ_REMOVE(&flights->followers, &follower, place);
    if (wanted) {
        *flight = (Flight){ .key = *key, .leader = session };
        TAILQ_INSERT_TAIL(&flights->running, flight, place);
    }
    return wanted;
}

bool flight_try_begin(Session *session, const Digest *key, Flight *flight)
{
    Flights *flights = session->services->flights;
    LOCK(&flights->mutex);
    if (find_progressing(flights, key))
        return false;
    *flight = (Flight){ .key = *key, .leader = session };
    TAILQ_INSERT_TAIL(&flights->running, flight, place);
    return true;
}

void flight_end(Flight *flight)
{
    Flights *flights = flight->leader->services->flights;
    LOCK(&flights->mutex);
    TAILQ_REMOVE(&flights->running, flight, place);
    list_each (follower, &flights->followers)
        if (follower->awaited == flight) {
            follower->awaited = NULL;
            pthread_cond_signal(&follower->wake);
        }
    cancel_if_unwanted(flights, flight->leader);
}

void flights_client_left(Session *session)
{
    Flights *flights = session->services->flights;
    LOCK(&flights->mutex);
    cancel_if_unwanted(flights, session);
    list_each (flight, &flights->running)
        cancel_if_unwanted(flights, flight->leader);
}
