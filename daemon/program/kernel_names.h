/* The names that DPC++ gives to kernels. These functions take them demangled. */
#pragma once

#include "base/arena.h"

/* For a kernel over a plain range, DPC++ makes a twin over a rounded one, and its runtime chooses
 * between them at each launch. This gives the same text for both. */
const char *kernel_name_of_twins(Arena *arena, const char *name);
