/* The only lists of variables and paths that keys rest on. They name what is known not to matter,
 * so a name that is missing here costs a miss, and never a wrong result. */
#pragma once

#include "base/settings.h"
#include "cache/key.h"

/* Never keyed: it says where temporary files go or what the shell last did, or the user's setting
 * `ignored_variables` names it. */
bool variable_is_ignored(const Settings *settings, const char *name);
/* The sorted variables, less those and the ones of the terminal, the login and the CI job. */
Strings variables_that_may_matter(const Settings *settings, const Strings *env, Arena *arena);

/* The directories and files of the setting `ignored_paths`. */
Strings ignored_paths(const Settings *settings, Arena *arena);
/* Whether a vendor's program learns from it only of its own process or of the machine's size. */
bool path_is_always_ignored(const char *path);

/* What one user chooses to ignore must not decide what another is served. */
void key_what_is_ignored(Key *key, const Settings *settings);
