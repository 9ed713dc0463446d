/* The user's modules of a link that is over. Its report names them, and the store has them. */
#pragma once

#include "daemon/program/program.h"
#include "daemon/request/session.h"

/* They are not summarised yet. `syclink link` leaves none. */
Modules past_modules_named(Session *session, const KeyInputs *key_inputs);
/* The resolved program of those summarised modules that are for `triple`. */
Program past_program(Arena *arena, const Modules *modules, const char *triple);
