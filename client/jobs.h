/* What the daemon has the client do in its own folder and view. Each sends its answer. */
#pragma once

#include "client/client.h"

bool jobs_make_folder(Client *client, int socket, const char **folder, Error *err);
/* A compile, a host link, the driver's probe, or a tool that needs the user's surroundings. */
bool jobs_run(Client *client, int socket, const char *folder, const Frame *question, Error *err);
bool jobs_examine_paths(int socket, const Frame *question, Error *err);
