/* One standalone link, as its steps fill it in. link.c lists the steps. */
#pragma once

#include "daemon/link/device_link.h"
#include "daemon/program/unpack.h"
#include "daemon/standalone/target.h"

typedef struct {
    const ClientFile *file;
    const char *name;     /* for messages */
    ModuleUse use;        /* of the modules in it */
    bool needs_unpacking; /* or else the file is itself one module */
    bool is_archived;     /* it is an archive, or a member of a thin one */
    /* Only on a miss. An object may carry code for several targets, of which we want one. */
    Action *unpacking;
    DeviceCodes codes;
} Input;

typedef struct {
    /* Known before the link is looked up. */
    Session *session;
    Arena *arena; /* the session's */
    LinkOptions options;
    LinkTarget device; /* its engine and architectures by now, and the rest on a miss */
    VEC(Input) inputs;
    Strings files_read; /* the inputs' paths, thin archives and their members included */
    Action *whole;      /* the link itself, whose outputs are the packed files */

    /* Filled in by the steps, which a hit skips. */
    const Target *target; /* known earlier if -triple or -arch implies it */
    const char *triple;   /* as the user or the first input spells it */
    DeviceLink device_link;
} Link;
