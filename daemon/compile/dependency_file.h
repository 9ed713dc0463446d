/* Joining the dependency files of a compile's passes. */
#pragma once

#include "base/text.h"

/* The last of `files`, with whatever only the others list added to its rule. */
const char *dependencies_merge(Arena *arena, const Strings *files, bool wants_empty_rules);
