/* One run of the client. */
#pragma once

#include "base/locations.h"
#include "proto/messages.h"

#include <stdio.h>

typedef struct {
    Arena *arena;
    const char *command; /* its name, which the daemon knows it by too */
    Settings settings;
    bool is_speculative; /* it works ahead of the build, so its jobs write only in our directory */
    bool is_intercepted; /* the exec hook started it in the place of another program */
    Strings original;    /* the command that the launcher or a shim stands in for */
} Client;

/* Both print an error and give the exit status. */
#define client_error(format, ...) (fprintf(stderr, "syclink: error: " format "\n", __VA_ARGS__), 1)

static inline int client_fail(const Error *err)
{
    (void)client_error("%s", err->message);
    return err->status;
}
