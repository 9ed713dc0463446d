/* What clang-linker-wrapper would run, which it prints for --dry-run. */
#pragma once

#include "daemon/plan/answers.h"

/* Stands for the wrapper's temporary directory. A file's name there is a number, a dash, and the
 * wrapper's name for it without the random part, as in 3-main-spir64-unknown-unknown-generic.bc. */
#define DRY_RUN_DIRECTORY "/syclink-dry-run"
/* The step that the wrapper does itself is listed as this program, with its input and output. */
#define DRY_RUN_WRAP "offload-wrapper"

/* The commands are those for one stand-in image of each target, and the last is the host link. That
 * one has the wrapper's own arguments, and so the temporary files of the driver's list.
 *
 * Fails with ERR_INPUT, and a reason for the user, if the list is not all that the wrapper would
 * do. */
bool dry_run_get(ClientSide *client, const Job *wrapper, DriverAnswer *answer, Error *err);
