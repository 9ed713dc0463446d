/* The commands that the daemon carries out. Each takes the arguments after its name, prints its
 * own errors, and returns the exit status. */
#pragma once

#include "client/client.h"

/* `syclink config [KEY [VALUE]]`, which needs no daemon. */

/* Loads the settings itself, so that a bad value can be replaced. Returns the exit status. */
int command_config(Client *client, const Strings *args);

/* Without a usable daemon, a private one does the link, uncached. */
int command_link(Client *client, const Strings *args);
/* The same, but by default it writes the container that the calling clang reads. */
int command_link_for_clang(Client *client, const Strings *args);
/* These always use a private daemon. */
int command_inspect(Client *client, const Strings *args);
int command_compare(Client *client, const Strings *args);

/* These start the daemon if none runs. */
int command_stats(Client *client, const Strings *args);
int command_explain(Client *client, const Strings *args);
int command_clean(Client *client, const Strings *args);
int command_verify(Client *client, const Strings *args);
int command_doctor(Client *client, const Strings *args);
int command_start(Client *client, const Strings *args);

/* These succeed at once if none runs. */
int command_flush(Client *client, const Strings *args);
int command_stop(Client *client, const Strings *args);

/* Fails if none runs, unless --follow is given, which starts one. */
int command_status(Client *client, const Strings *args);
