/* Environments as lists of NAME=VALUE. In a list of changes, a bare NAME removes that variable. */
#pragma once

#include "base/text.h"

const char *variable_name(Arena *arena, const char *variable);

Strings environment_of_process(Arena *arena);
/* Of several changes to one variable, the last counts. */
Strings environment_with(Arena *arena, const Strings *env, const Strings *changes);
/* The changes that turn `before` into `after`. */
Strings environment_changes(Arena *arena, const Strings *before, const Strings *after);
