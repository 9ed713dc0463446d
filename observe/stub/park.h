/* Parks a compiler where it has read its unchanged headers and nothing of what is being edited, and
 * forks a copy of it for each compile. park.c says how. All of this is for one thread, and does
 * nothing unless the log asks for parking. */
#pragma once

#include "observe/stub/kernel.h"

#include <sys/stat.h>
#include <ucontext.h>

/* `stack` is the one that the kernel gave the process. */
void park_install(uintptr_t *stack);

/* These are called by the trap, for the system call of their name. Where one returns true, it has
 * made the call, and *result is set. */

/* For reading. It may park, and then returns false in each copy. */
bool park_open(const char *path, ucontext_t *context, long *result);
bool park_mmap(const long args[6], long *result);
bool park_sigaction(const long args[6], long *result);
void park_before_close(long fd);
void park_after_stat(struct stat *found);
