/* One run of the client. */
#pragma once

#include "base/locations.h"
#include "proto/messages.h"

typedef struct {
    Arena *arena;
    Settings settings;
    Strings original; /* the command that the launcher or a shim stands in for */
} Client;

/* Each returns the exit status. */
int command_link(Client *client, const Strings *args);
int command_inspect(Client *client, const Strings *args);
int command_stats(Client *client, const Strings *args);
int command_clean(Client *client, const Strings *args);
int command_start(Client *client, const Strings *args);
int command_stop(Client *client, const Strings *args);
int command_flush(Client *client, const Strings *args);
int command_status(Client *client, const Strings *args);
int command_explain(Client *client, const Strings *args);
int command_watch(Client *client, const Strings *args);
int command_verify(Client *client, const Strings *args);
int command_doctor(Client *client, const Strings *args);
int command_config(Client *client, const Strings *args);
/* These take the whole original command, with the program first. */
int command_launch(Client *client, const Strings *command);
int command_shim(Client *client, const Strings *command);

/* Prints the error and returns its exit status. */
int client_fail(const Error *err);
