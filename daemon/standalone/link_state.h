/* One standalone link, as its steps fill it in. link.c lists the steps. */
#pragma once

#include "daemon/program/closure.h"
#include "daemon/request/client_files.h"
#include "daemon/standalone/target_row.h"

typedef struct {
    const ClientFile *file;
    const char *name;     /* for messages */
    ModuleUse use;        /* of the modules in it */
    bool needs_unpacking; /* or else the file is itself one module */
    bool is_archived;     /* it is an archive, or a member of a thin one */
} Input;

typedef struct {
    Closure closure;
    const char *label; /* for messages */
    Strings kernels;   /* the names of its roots that are kernels */
    Action *lowered;   /* linked and post-linked; for SPIR-V, emitted too */
    Actions emits;     /* for each architecture; for SPIR-V, each is `lowered` */
    Actions aot;       /* for each architecture; NULL for JIT */
} LinkedImage;

typedef struct {
    /* Known before the link is looked up. */
    Session *session;
    Arena *arena; /* the session's */
    LinkOptions options;
    const Tool *engine;
    VEC(Arch) archs; /* at least one */
    bool is_aot;     /* some architecture has an AOT compiler */
    VEC(Input) inputs;
    Strings files_read; /* the inputs' paths, thin archives and their members included */
    Action *whole;      /* the link itself, whose outputs are the packed files */

    /* Filled in by the steps, which a hit skips. */
    const Target *target; /* known earlier if -triple or -arch implies it */
    const char *triple;   /* as the user or the first input spells it */
    Program program;
    VEC(LinkedImage) images;
} Link;
