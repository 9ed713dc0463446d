/* Reading the state of a thread that is stopped for us. */
#pragma once

#include "base/text.h"

#include <sys/types.h>

typedef struct {
    uint64_t args[6];
    int64_t result; /* only after the call; -errno for a failure */
} CallState;

/* False when the thread has been killed meanwhile. */
bool tracee_call_state(pid_t thread, CallState *state);
bool tracee_read(pid_t thread, uint64_t address, void *data, size_t size);
/* NULL when there is no text at the address. */
const char *tracee_text(Arena *arena, pid_t thread, uint64_t address);

/* A NULL-terminated list of texts; nothing if it has over `limit`. */
Strings tracee_texts(Arena *arena, pid_t thread, uint64_t address, size_t limit);
/* Turns the call that the thread is about to make into exit(0). */
bool tracee_exit_instead(pid_t thread);

/* These take a name in the thread's directory of /proc, and give "" or nothing on a failure. */
const char *tracee_link(Arena *arena, pid_t thread, const char *name);
/* A file of texts that each end in a NUL. */
Strings tracee_list(Arena *arena, pid_t thread, const char *name);
