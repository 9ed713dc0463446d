/* One source's compile, as an action: its object comes from the store, or else its passes run.
 * Both functions have printed and written nothing when they fail with ERR_PASSTHROUGH. */
#pragma once

#include "daemon/graph/client_side.h"

/* For a command that only compiles, whose graph must be one compile. */
bool compile_for_object(ClientSide *client, Error *err);
/* For one that links too. It takes the compile that starts `jobs`, leaves its outputs in the client
 * as the driver's jobs would, and moves the end of `jobs` to its own. */
bool compile_for_link(ClientSide *client, JobRange *jobs, Error *err);

/* Parts of its remarks, on which `explain` bases its advice. */
#define NOT_PARKED "No compiler is parked"
#define FIRST_COMPILE "this is the first compile of it on record"
#define PARKED_FOR_NEXT "No compiler was parked for this command and environment yet."
#define PARKS_ONLY_FOR_HEADERS "Its compilers can park only for edits of headers"
#define OBJECT_IS_NOT_STORED "The object is not stored"
