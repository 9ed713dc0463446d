/* A rehearsal sends a remembered link again, only to fill the store. */
#pragma once

#include "client/client.h"

/* In the link's own folder and environment, and in silence: the real link will say it all. */
_Noreturn void rehearse(Client *client, Request request);

/* Handles MSG_REHEARSE, with a process that outlives this one. A failure only loses the head start.
 */
void rehearsal_start(Client *client, const Frame *order);

/* That process runs as `syclink REHEARSAL_FLAG`. */
#define REHEARSAL_FLAG "--rehearse"
int command_rehearse(Client *client, const Strings *args);
