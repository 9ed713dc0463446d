/* Symbol resolution: which modules take part, which definitions prevail, and the roots. */
#pragma once

#include "base/error.h"
#include "daemon/program/program.h"

/* Call it once. Fails with ERR_INPUT on a duplicate definition, or a kept symbol that nothing
 * defines. Other undefined symbols matter only if a root reaches them, so closures report those. */
bool program_resolve(Program *program, Error *err);
/* After resolving: notes that the host link takes the file that defines the name. A kernel then
 * becomes a root. `global` may be NULL. */
void program_keep_listed(Program *program, Global *global);
