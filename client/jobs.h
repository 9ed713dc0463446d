/* What the daemon has the client do in its own directory, with its own mounts. Each sends its
 * answer. */
#pragma once

#include "client/client.h"

bool jobs_make_directory(Client *client, int socket, const char **directory, Error *err);
/* A compile, a host link, the driver's probe, or a tool that needs the user's surroundings. */
bool jobs_run(Client *client, int socket, const char *directory, const Frame *question, Error *err);
bool jobs_examine_paths(int socket, const Frame *question, Error *err);
