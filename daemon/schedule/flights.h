/* Single flight: while one session works on a key, others that need it wait, and then find the
 * result in the store. A session is cancelled once neither its own client nor the client of a
 * waiting session is there. */
#pragma once

#include "base/list.h"
#include "daemon/request/session.h"

typedef struct Flights Flights;

typedef struct Flight {
    Digest key;
    Session *leader;
    TAILQ_ENTRY(Flight) place;
} Flight;

Flights *flights_create(void);
void flights_destroy(Flights *flights);

/* Waits until nobody else works on the key, or until that session is held up by a client that
 * does not answer. On success, call flight_end. Fails only when the session is cancelled. */
bool flight_begin(Session *session, const Digest *key, Flight *flight, Error *err);
/* The same, but fails instead of waiting. */
bool flight_try_begin(Session *session, const Digest *key, Flight *flight);
void flight_end(Flight *flight);

void flights_client_left(Session *session);
