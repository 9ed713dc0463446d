/* A speculative link sends a known link again, ahead of the build and only to fill the store. */
#pragma once

#include "client/client.h"

/* The process that a compile starts with SPECULATE_FLAG. */
int command_speculate(Client *client, const Strings *args);
/* Runs until a signal ends it. Returns, with the exit status, only if it cannot begin. */
int command_watch(Client *client, const Strings *args);
