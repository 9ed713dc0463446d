/* `syclink watch BUILD_DIR`: device work as objects change, ahead of the link. */
#pragma once

#include "client/client.h"

/* Runs until a signal ends it. Returns, with the exit status, only if it cannot begin. */
int command_watch(Client *client, const Strings *args);
