/* Asking the driver for its job list, and making sure that running that list is all that the user's
 * command would have done. */
#pragma once

#include "daemon/exec/accesses.h"
#include "daemon/graph/client_side.h"

typedef struct {
    JobList list;
    Strings env_changes; /* what icpx sets for the clang beneath it, and so for the jobs */
    Strings code_files;  /* the objects and archives that clang-linker-wrapper has opened */
    Strings own_options; /* its arguments that are not for the host linker */
} DriverAnswer;

typedef struct {
    DriverAnswer answer;
    bool is_observed; /* the rest is known only then */
    Observation seen;
    const bool *is_vendors;   /* for each program: whether it is the driver or one of its helpers */
    bool ran_unknown_program; /* such as a script in the place of gcc */
    FilteredAccesses filtered;
} Probe;

/* Fails with ERR_PASSTHROUGH when the list cannot stand for the command. */
bool probe_driver(const ClientSide *client, Probe *probe, Error *err);
/* Fails with ERR_PASSTHROUGH for flags that make the driver itself print or keep things that its
 * list does not show. */
bool probe_check_flags(const Strings *words, Error *err);
