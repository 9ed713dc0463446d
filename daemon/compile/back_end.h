/* The host pass in two steps: a front end that writes IR, and a back end that is keyed by that IR.
 * An edit that leaves the host's code as it was then skips the second. */
#pragma once

#include "daemon/compile/compile.h"

/* Whether each of the host pass's flags is known to give the same object in two steps. */
bool back_end_can_be_split(const Compile *compile);
/* Turns the host pass's command into its front end's. */
void back_end_leave_out(Arena *arena, Strings *command);
/* Its one output is the object. */
Action *back_end_action(Session *session, const Compile *compile, Blob *ir);

/* A file-local device global is registered under a name with the unique prefix, so the IR would be
 * new every time. That name is only data. The front end therefore gets a footer with a placeholder,
 * which is replaced in the object. */
const char *back_end_footer(Arena *arena, const Compile *compile, const char *footer);
/* Sets *object to NULL unless it has the placeholder as often as that footer. */
bool back_end_restore_prefix(Session *session, const Compile *compile, const char *footer,
                             Blob **object, Error *err);
