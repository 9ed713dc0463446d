/* The flags that a driver takes from config files and variables. */
#pragma once

#include "base/text.h"

/* Whether those may hold one of `flags`, a NULL-terminated list of substrings. It starts no
 * process, since it runs for every compile, and it answers true for whatever it cannot follow. */
bool driver_config_may_have(Arena *arena, const char *driver, const Strings *words,
                            const char *const *flags);
