/* Running an action on this machine. */
#pragma once

#include "daemon/action/action.h"

/* Runs the action within the daemon's budget and its client's jobserver. A job that is killed, as
 * the kernel does when memory runs out, is run once more, alone. */
bool slot_run(Session *session, Action *action, Error *err);

/* Adds to the jobs for which the client's jobserver is asked for tokens. slot_run does
 * so itself. */
void slot_change_demand(Session *session, int change);
/* The client says how many jobserver tokens it holds. For the loop thread. */
void slot_set_tokens(Session *session, unsigned held);

/* A claim on either scheduler, for no memory yet. */
Ticket slot_ticket(Session *session, const Action *action);
/* Tells `status --follow` of a job. */
void slot_publish(Session *session, const char *event, const Action *action);
