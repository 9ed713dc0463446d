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
