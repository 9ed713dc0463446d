/* Standing in for another program: a compiler, or an AOT tool. These functions take the whole
 * original command, with the program first. They return the exit status if the daemon did the
 * work, and otherwise replace this process with that command. */
#pragma once

#include "client/client.h"

int command_launch(Client *client, const Strings *command);
/* For a program that an intercepted job has started. It needs no settings. */
int command_tool_call(Client *client, const Strings *command);
/* The real tool is the next one of that name on PATH. */
int command_shim(Client *client, const Strings *command);
/* An AOT compiler that was intercepted beneath a wrapper. */
int command_intercepted_aot(Client *client, const Strings *command);
