/* What a group asks of `llvm-link -only-needed`. */
#pragma once

#include "daemon/program/closure.h"

typedef VEC(const Symbol *) Wanted;

Wanted wanted_symbols(Arena *arena, const Closure *closure);
/* A module that uses them all and defines none, as text IR. */
Bytes wanted_text(Arena *arena, const Wanted *wanted);
