/* Running all the jobs of one compile, with its passes side by side. */
#pragma once

#include "daemon/compile/last_compile.h"
#include "daemon/compile/parked_compiles.h"
#include "daemon/graph/client_side.h"

typedef struct {
    Buffer transcript; /* in the driver's order, up to the first pass that found errors */
    bool found_errors;
    Strings dependency_files; /* the text of each of those passes'; none if the last left none */

    /* Unless it has found errors. */
    Blobs outputs; /* the object; where a link follows, those of the passes that it reads */
    Reads reads;
    const char *obstacle; /* why they cannot be stored, as in "reads the clock"; or NULL */
    bool parks_too_early;
} PassResults;

/* Writes nothing of the user's, and brings `last` up to date, also on a failure. `parked` may be
 * NULL. Passes through with COUNTER_PASSTHROUGH_SIDE_FILES if a pass would have written a file. */
bool passes_run(ClientSide *client, const Compile *compile, ParkedCompile *parked,
                LastCompile *last, PassResults *results, Error *err);
