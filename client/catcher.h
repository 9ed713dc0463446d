/* Puts the library of hook/exec_hook.c into a program's environment, and takes it out of ours. */
#pragma once

#include "base/text.h"

/* `env` with the library, and with `variable` of exec_hook.h set to `value`. */
Strings catcher_environment(Arena *arena, const Strings *env, const char *variable,
                            const char *value);
/* Whether another syclink is catching what this process starts. */
bool catcher_is_active(void);
/* What this process starts from now on is not caught, and sees no trace of the library. */
void catcher_release(Arena *arena);
