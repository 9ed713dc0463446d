/* Running an action on this machine. */
#pragma once

#include "daemon/action/action.h"

/* Runs the action within the daemon's budget and its client's jobserver. A job that is killed, as
 * the kernel does when memory runs out, is run once more, alone. */
bool slot_run(Session *session, Action *action, Error *err);

/* Whether a slot is idle, and the machine has a CPU for it. */
bool slot_is_idle(const Session *session);

/* The client says how many jobserver tokens it holds. For the loop thread. */
void slot_set_tokens(Session *session, unsigned held);

/* A claim on either scheduler, for no memory yet. */
Ticket slot_ticket(Session *session, const Action *action);
/* Tells `status --follow` of a job. */
void slot_publish(Session *session, const char *event, const Action *action);
