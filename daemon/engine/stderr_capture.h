/* LLVM prints some of its complaints instead of returning them. */
#pragma once

#include "base/arena.h"

void stderr_capture_start(void);
/* What was printed since the last call, without its final line break. */
const char *stderr_capture_take(Arena *arena);
