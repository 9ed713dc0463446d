/* Takes the values of variables out of a store of format 1 or 2, and keeps its results. */
#pragma once

#include "cache/digest.h"

#include <sqlite3.h>

/* Defines the SQL functions that the step to format 3 calls. Returns SQLite's code. */
int scrub_add_functions(sqlite3 *handle);

/* A scrubbed result's messages are encrypted by the state of its discovered inputs, and it holds
 * only a digest of that state. */
Digest scrub_secret(const Digest *state);
Digest scrub_conceal_state(const Digest *state);

/* Where one of its reads starts with a path that a variable held, this is the read's root. */
const char *scrub_root(Arena *arena, const char *variable, const char *path);
