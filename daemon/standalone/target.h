/* Finds a target in the table of all targets. */
#pragma once

#include "daemon/standalone/target_row.h"

/* NULL for a triple that is not a device's. */
const Target *target_for_triple(const char *triple);
/* The target that an architecture's name implies, or NULL. */
const Target *target_for_arch(const char *arch);
/* The triple as LLVM's back end wants it. */
const char *target_emit_triple(const Target *target, const char *triple);
