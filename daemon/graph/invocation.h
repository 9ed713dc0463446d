/* The user's command, as the launcher's parts need it. */
#pragma once

#include "daemon/request/session.h"

typedef struct {
    Session *session;
    Arena *arena;
    const char *compiler;       /* as found on the client's PATH */
    Strings args;               /* with response files expanded */
    const char *temp_directory; /* the client's */
    bool is_compile;            /* it links nothing */
} Invocation;
