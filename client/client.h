/* One run of the client. */
#pragma once

#include "base/locations.h"
#include "proto/messages.h"

typedef struct {
    Arena *arena;
    Settings settings;
    bool is_speculative; /* it works ahead of the build, so its jobs write only in our directory */
    bool is_intercepted; /* the exec hook started it in the place of another program */
    Strings original;    /* the command that the launcher or a shim stands in for */
} Client;

/* Prints the error and returns its exit status. */
int client_fail(const Error *err);
