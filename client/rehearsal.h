/* A rehearsal sends a remembered link again, only to fill the store. */
#pragma once

#include "client/client.h"

/* In the link's own folder and environment, and in silence: the real link will say it all. */
_Noreturn void rehearse(Client *client, Request request);

/* The process that rehearsal_start starts. */
int command_rehearse(Client *client, const Strings *args);
