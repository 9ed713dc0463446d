/* What the runtime must be told of although no kernel reaches it, such as a device global that only
 * the host reads. */
#pragma once

#include "daemon/program/closure.h"

/* Adds all that to some of the program's `images`, of which there is at least one. `problems` is as
 * for program_closure. */
void retained_add(Program *program, Closures *images, Strings *problems);
