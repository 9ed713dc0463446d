/* `syclink doctor`: the client's own checks, and then the daemon's. */
#pragma once

#include "client/client.h"

int command_doctor(Client *client, const Strings *args);
