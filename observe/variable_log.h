/* The names that the observed programs give to getenv. Each program loads getenv_hook.c, which adds
 * them to memory that all share with the observer. */
#pragma once

#include "base/text.h"

#include <stdatomic.h>

/* Holds the path of the shared memory. */
#define VARIABLE_LOG_VARIABLE "SYCLINK_VARIABLE_LOG"

enum { VARIABLE_LOG_SLOTS = 1 << 13, VARIABLE_LOG_BYTES = 1 << 18 };

typedef struct {
    atomic_uint hooked_programs;
    atomic_bool is_full;
    atomic_uint size;                            /* of `names` */
    _Atomic uint64_t hashes[VARIABLE_LOG_SLOTS]; /* of the names that are there; 0 is free */
    char names[VARIABLE_LOG_BYTES];              /* each ends in a NUL */
} VariableLog;

/* Sets the variables that make our children use the log. NULL if they cannot. `hook` is the open
 * library, and must stay open. */
VariableLog *variable_log_create(Arena *arena, int hook);
/* An observed program's environment without those variables. */
Strings variable_log_hide(Arena *arena, const Strings *env);
Strings variable_log_names(const VariableLog *log, Arena *arena);
