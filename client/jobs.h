/* The compiles and host links that the daemon has the launcher run. Each sends its answer. */
#pragma once

#include "client/client.h"

bool jobs_make_folder(Client *client, int socket, const char **folder, Error *err);
bool jobs_run(Client *client, int socket, const char *folder, const Frame *question, Error *err);
