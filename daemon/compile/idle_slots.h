/* A compile's place in the budget: memory for one pass, and a slot for each further one that the
 * machine has room for. */
#pragma once

#include "daemon/request/session.h"

typedef struct {
    Session *session;
    Ticket *tickets; /* the compile's own, and then one for each further pass */
    size_t held;
    bool wants_token; /* of the jobserver, for a pass that waits */
} IdleSlots;

/* Waits until one pass may run. There will never be more than `pass_count`. While it holds any
 * room, the compile must perform no action, which could wait for that very room for ever. */
bool idle_slots_begin(IdleSlots *slots, Session *session, const char *label, uint64_t memory,
                      size_t pass_count, Error *err);
/* Adds room for a pass if there is any now. A token takes a moment, so ask again soon. */
bool idle_slots_grow(IdleSlots *slots);
/* Gives back all but `count`, and stops asking for a token unless `is_waiting`. */
void idle_slots_shrink(IdleSlots *slots, size_t count, bool is_waiting);
/* Whether the machine has room for more, and the daemon runs no other compile. */
bool idle_slots_are_plenty(const IdleSlots *slots);
