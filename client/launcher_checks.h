/* What `syclink doctor` finds out in the client: how compiles reach a compiler cache. */
#pragma once

#include "client/client.h"

/* Prints its findings. Returns false if one of them is a problem. */
bool launcher_check(Client *client);
