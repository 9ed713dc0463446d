/* What keeps a part of a program from being linked on its own. */
#pragma once

#include "daemon/program/closure.h"

/* Why the vendor's tools might make other code of this closure alone than of the whole program, as
 * a message for the user; NULL if they would not. */
const char *closure_obstacle(Arena *arena, const Closure *closure);
/* The same for the members of an archive that llvm-link is given as one file. */
const char *archive_obstacle(Arena *arena, const Modules *members);
/* NULL, or what the summaries show that the engine cannot make an image of, or only far more slowly
 * than the vendor's tools. `named_device` may be NULL. */
const char *engine_obstacle(Arena *arena, const Closure *closure, const char *named_device);
