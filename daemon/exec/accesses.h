/* From all that a command was seen to do, to the reads on which its result rests. This is the part
 * that the driver and the tools have in common. */
#pragma once

#include "base/map.h"
#include "daemon/request/snapshot.h"

/* Where the command ran, and what there is ours and so no input. */
typedef struct {
    const char *scratch_directory; /* the directory that it had in place of the user's, or NULL */
    const char *temporary;         /* the directory that it had as TMPDIR */
    Strings own_prefixes;          /* of absolute paths */
    Map own_files;                 /* by their names in the scratch directory */
} Setup;

typedef struct {
    FileAccesses inputs;  /* a relative path is one in the user's directory */
    const char *obstacle; /* why the result cannot be stored, as in "writes x.log"; or NULL */
} FilteredAccesses;

bool accesses_filter(Session *session, const Observation *seen, const Setup *setup,
                     FilteredAccesses *filtered, Error *err);

/* The variables that were asked for, less those that match `covered`. */
void accesses_add_variables(Session *session, const Observation *seen, const char *const *covered,
                            Reads *reads);
/* The paths. Those under `directory`, if it is not NULL, start from `root`. */
void accesses_add_paths(Session *session, const FileAccesses *inputs, const char *root,
                        const char *directory, Reads *reads);
