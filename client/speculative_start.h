/* A compile starts each speculative link as a process that outlives it: `syclink SPECULATE_FLAG`,
 * with the order on standard input. */
#pragma once

#include "client/client.h"

#define SPECULATE_FLAG "--speculate"

/* The compile's directory is soon removed, so the replacement is passed as a descriptor. */
enum { REPLACEMENT_FD = 3 };

/* Handles MSG_SPECULATE. A failure only loses the prefetch. */
void speculative_link_start(Client *client, const Frame *frame);
