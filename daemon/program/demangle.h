#pragma once

#include "base/arena.h"

/* As a person wrote it: _Z5twicei is twice(int), and the kernel _ZTS4Fill is Fill. */
const char *demangle(Arena *arena, const char *name);
