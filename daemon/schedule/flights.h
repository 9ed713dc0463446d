/* Single flight: while one client's work on a key is under way, others that need it wait, and then
 * find the result in the store. Work goes on for as long as anyone wants it: a quota is cancelled
 * once neither its own client nor the client of a quota that waits for it is there. */
#pragma once

#include "cache/digest.h"
#include "daemon/schedule/scheduler.h"

typedef struct Flights Flights;

/* It lives on the leader's stack, from flight_begin to flight_end. */
typedef struct Flight {
    Flights *flights;
    Digest key;
    Quota *leader;
    TAILQ_ENTRY(Flight) place;
} Flight;

Flights *flights_create(Arena *arena);

/* Waits until nobody else works on the key, or until that quota is held up by a client that does
 * not answer. On success, call flight_end. Fails only when the quota is cancelled. */
bool flight_begin(Flights *flights, Quota *quota, const Digest *key, Flight *flight, Error *err);
/* The same, but fails instead of waiting. */
bool flight_try_begin(Flights *flights, Quota *quota, const Digest *key, Flight *flight);
void flight_end(Flight *flight);

/* Its client has left. */
void flights_abandon(Flights *flights, Quota *quota);
/* How many wait for another's flight. */
unsigned flights_waiting(Flights *flights);
