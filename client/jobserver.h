/* The jobserver of make or ninja, if the client runs under one. The client holds a token for each
 * job that the daemon runs for it beyond the first, so none is lost when a daemon dies. */
#pragma once

#include <stdbool.h>

/* Call before opening anything: the descriptors that MAKEFLAGS names may have been closed. */
void jobserver_find(void);
bool jobserver_is_present(void);

void jobserver_want(unsigned wanted);
/* Readable when a wanted token may be had; -1 when none is wanted. */
int jobserver_descriptor(void);
/* Gives back what is not wanted, takes what it can without waiting, and returns how many it holds.
 */
unsigned jobserver_take(void);
/* Safe in a signal handler. */
void jobserver_return_all(void);
