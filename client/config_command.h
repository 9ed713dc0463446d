/* `syclink config [KEY [VALUE]]`, which needs no daemon. */
#pragma once

#include "client/client.h"

/* Loads the settings itself, so that a bad value can be replaced. Returns the exit status. */
int command_config(Client *client, const Strings *args);
