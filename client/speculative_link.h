/* A speculative link sends a remembered link again, only to fill the store. */
#pragma once

#include "client/client.h"

/* In the link's own directory and environment, and in silence: the real link will say it all. */
_Noreturn void speculative_link_run(Client *client, Request request);

/* The process that speculative_link_start starts. */
int command_speculate(Client *client, const Strings *args);
