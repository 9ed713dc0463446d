/* A compile starts each rehearsal as a process that outlives it: `syclink REHEARSAL_FLAG`, with the
 * order on standard input. */
#pragma once

#include "client/client.h"

#define REHEARSAL_FLAG "--rehearse"

/* The compile's folder is soon removed, so the stand-in is handed over open. */
enum { STAND_IN_FD = 3 };

/* Handles MSG_REHEARSE. A failure only loses the head start. */
void rehearsal_start(Client *client, const Frame *frame);
