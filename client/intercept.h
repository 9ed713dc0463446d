/* Puts the library of hook/exec_hook.c into a program's environment, and takes it out of ours. */
#pragma once

#include "base/text.h"

/* `env` with the library, and with `variable` of exec_hook.h set to `value`. */
Strings intercept_environment(Arena *arena, const Strings *env, const char *variable,
                              const char *value);
/* Whether another syclink is intercepting what this process starts. */
bool intercept_is_active(void);
/* What this process starts from now on is not intercepted, and sees no trace of the library. */
void intercept_end(Arena *arena);
/* What runs in the place of each program that an intercepted job starts. Returns its exit status if
 * the daemon did the work, and -1 if it must run after all. */
int intercept_report_call(Arena *arena, const Strings *call);
