/* What keeps a part of a program from being linked on its own. */
#pragma once

#include "daemon/graph/client_side.h"
#include "daemon/program/closure.h"

/* Sets *why to a reason for the user if the program may be able to tell which kernels share an
 * image (see daemon/program/kernel_bundles.h), and else to NULL. */
bool host_code_may_see_images(ClientSide *client, const char **why, Error *err);

/* Why the vendor's tools might make other code of this closure alone than of the whole program, as
 * a message for the user; NULL if they would not. */
const char *closure_obstacle(Arena *arena, const Closure *closure);
/* The same for the members of an archive that llvm-link is given as one file. */
const char *archive_obstacle(Arena *arena, const Modules *members);
/* NULL, or what the summaries show that the engine cannot make an image of. */
const char *engine_obstacle(Arena *arena, const Closure *closure);
