/* What must not outlive the client, even when a signal ends it: temporary files and a running job.
 */
#pragma once

#include <sys/types.h>

/* A file, or a folder with all that is in it. The path must stay valid until exit. */
void cleanup_add(const char *path);
/* The job gets the signal too, and is waited for. 0 for none, and less for a process group. */
void cleanup_set_job(pid_t pid);
/* Adding a path does this too. A caught signal also returns the jobserver's tokens. */
void cleanup_catch_signals(void);
/* Removes whatever is still there. */
void cleanup_run(void);
