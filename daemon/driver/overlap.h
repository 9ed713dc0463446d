/* A compile under `compiles = overlap`. */
#pragma once

#include "daemon/driver/invocation.h"

/* Leaves no record for `explain`. One that is declined counts like any compile that is handed on.
 */
bool overlap_compile(Invocation *invocation, Error *err);
