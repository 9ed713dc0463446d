/* The user's modules of a link that is over. Its report names them, and the store has them. */
#pragma once

#include "daemon/program/module.h"
#include "daemon/request/session.h"

/* They are not summarised yet. `syclink link` leaves none. */
Modules past_modules_named(Session *session, const KeyInputs *key_inputs);
/* Fails if there is no engine, or if the store has lost one of them. */
bool past_modules_summarise(Session *session, const Modules *modules, Error *err);
