/* A wrong program is reported with several of its problems at once, as linkers do. */
#pragma once

#include "base/error.h"
#include "base/text.h"

/* Fails with ERR_INPUT and the first few of `problems`, if there are any. */
bool problems_report(Arena *arena, const Strings *problems, Error *err);
