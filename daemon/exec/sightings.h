/* From all that a command was seen to do, to the reads on which its result rests. This is the part
 * that the driver and the tools have in common. */
#pragma once

#include "base/map.h"
#include "daemon/request/view.h"

/* Where the command ran, and what there is ours and so no input. */
typedef struct {
    const char *stand_in;  /* the folder that it had in place of the user's, or NULL */
    const char *temporary; /* the folder that it had as TMPDIR */
    Strings own_prefixes;  /* of absolute paths */
    Map own_files;         /* by their names in the stand-in */
} Setup;

typedef struct {
    Sights inputs;        /* a relative path is one in the user's folder */
    const char *obstacle; /* why the result cannot be stored, as in "writes x.log"; or NULL */
} Sightings;

bool sightings_sift(Session *session, const Observation *seen, const Setup *setup,
                    Sightings *sifted, Error *err);

/* The variables that were asked for, less those that match `covered`. */
void sightings_add_variables(Session *session, const Observation *seen, const char *const *covered,
                             Reads *reads);
/* The paths. Those under `folder`, if it is not NULL, start from `root`. */
void sightings_add_paths(Session *session, const Sights *inputs, const char *root,
                         const char *folder, Reads *reads);
