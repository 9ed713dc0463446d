/* A program that is not the driver runs as it is, and whatever driver it starts is intercepted and
 * goes through the launcher. So all else that a wrapper does still happens. */
#pragma once

#include "client/client.h"
#include "client/compiler.h"

/* Whether its words are those of a build command, such as make, and not of a compile or a link. */
bool wrapper_is_build(Arena *arena, const Compiler *compiler);
/* Runs the command, and ends as it does. On a terminal, a build gets a last line of ours. If no
 * device link came of it, it is counted under `counter`. */
int wrapper_run(Client *client, const Compiler *compiler, const char *counter);
/* For an intercepted driver: keeps the wrapper's syclink from recording the link as uncached. */
void wrapper_report_link(void);

/* Runs a command in which a tool has a wrapper. Each ocloc and opencl-aot beneath it is cached as
 * by its shim. Returns the exit status. */
int wrapper_run_intercepting_aot(Arena *arena, const Strings *command);
