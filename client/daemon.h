/* Reaching the daemon, starting it, and doing without it.
 *
 * A client has its work done by a daemon that was started on purpose, or else by that of its own
 * confinement (confinement.h). So a store may have several daemons. */
#pragma once

#include "client/conversation.h"

typedef enum { ALL_DAEMONS, OTHER_CONFINEMENTS } DaemonChoice;

/* Starts a daemon if need be. The outcome is never OUTCOME_TURNED_AWAY. */
void daemon_ask(Client *client, const Request *request, Answer *answer);
/* For a question, which a daemon of any confinement may answer. False when none runs. */
bool daemon_ask_any(Client *client, const Request *request, Answer *answer);
/* Where the store's daemons may be listening, this client's own first. */
Strings daemon_sockets(Client *client, DaemonChoice choice);
/* Asks the daemon at one of those, and is false when none runs there. NULL is as daemon_ask. */
bool daemon_ask_at(Client *client, const char *path, const Request *request, Answer *answer);
/* Has a private `syclinkd --once` serve the request. Returns the exit status. */
int daemon_ask_once(Client *client, const Request *request);

/* True if the link is over, with the answer's status. Otherwise the caller makes it uncached, which
 * has been counted, with a warning if something is wrong. The setting `require` forbids that. */
bool daemon_link(Client *client, const Request *request, Answer *answer);
/* Leaves a record for `explain` of a SYCL link that the daemon was never asked to make. Returns 0,
 * or the status of the error that the setting `require` makes of it. `started_ns` is on the
 * wall clock. */
int daemon_record_uncached(Client *client, const char *counter, const char *output,
                           const char *reason, int64_t started_ns);
/* Adds one to a counter, without waiting for a daemon or starting one. */
void daemon_count_later(Client *client, const char *counter);
/* The path of a file in the store's directory, which it creates, or NULL. */
const char *daemon_store_file(Client *client, const char *name);
