/* The files that the daemon has the client write. Each goes to a temporary name, and all take their
 * real names only once the request has succeeded. A failure to write one of the user's files is
 * ERR_INPUT; any other is ERR_SYSTEM. */
#pragma once

#include "proto/messages.h"

typedef struct {
    const char *path;
    const char *temporary; /* NULL for a device or a pipe, which is written at the end */
    int content;           /* what to write there then, or the temporary while it is open; or -1 */
    bool awaits_parts;
    bool removes_older;
} Output;

typedef struct {
    Arena *arena;
    VEC(Output) staged;
} Outputs;

bool outputs_stage(Outputs *outputs, Frame *write_message, Error *err);
bool outputs_commit(Outputs *outputs, Error *err);
void outputs_discard(Outputs *outputs);
/* After a failed link, as the driver does: a build tool would take what is left for up to date. */
void outputs_remove(const Strings *paths);
