/* What must not outlive the client, even when a signal ends it: temporary files, jobs and the
 * jobserver's tokens. */
#pragma once

#include "base/arena.h"

#include <sys/types.h>

/* A file, or a directory with all that is in it. The path must stay valid until exit. */
void cleanup_add(const char *path);
/* A template for mkstemp() or mkdtemp(), in the user's TMPDIR. It is added before it is used, so
 * that no signal finds the file made but unknown. */
char *cleanup_add_template(Arena *arena);
/* A job gets the signal too, and is waited for. A negative number is that of a process group. */
void cleanup_add_job(pid_t pid);
void cleanup_remove_job(pid_t pid);
/* From now on a fatal signal gives back the tokens, and cleans up. cleanup_add calls this. */
void cleanup_catch_signals(void);
/* Removes whatever is still there. */
void cleanup_run(void);
