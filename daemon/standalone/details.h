/* What a link prints and writes beside its output, on request. */
#pragma once

#include "daemon/standalone/link_state.h"

/* --save-temps, --spirv-dump-device-code and --print-linked-module. The images must be emitted. */
bool link_write_details(Link *link, Error *err);
/* Only --print-linked-module, which needs no more than the resolved symbols. */
bool link_print_module(Link *link, Error *err);
/* -v and --dry-run: the steps, as far as the link has gone through them. */
void link_print_steps(Link *link);

/* --dependency-file, if it is given. Warns of names that a reader may get wrong, and fails with
 * ERR_INPUT if the output's own name cannot be written. */
bool link_write_dependencies(Link *link, Error *err);
