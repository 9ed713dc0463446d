/* Running the passes of one compile side by side, in the client. */
#pragma once

#include "daemon/compile/guess.h"
#include "daemon/graph/client_side.h"

typedef struct {
    Buffer transcript; /* in the driver's order, up to the first pass that found errors */
    bool found_errors; /* if not, `learned` is set, and each pass's output is in the client */
    Strings dependency_files; /* the text of each of those passes'; none if the last left none */
    LastCompile learned;
} PassResults;

/* Writes nothing of the user's. Passes through with COUNTER_PASSTHROUGH_SIDE_FILES if a pass would
 * have. */
bool passes_run(ClientSide *client, const Compile *compile, const LastCompile *last,
                PassResults *results, Error *err);
