/* Makes an endpoint from the settings and the environment, and chooses its back end. */
#pragma once

#include "base/settings.h"
#include "cache/remote/endpoint.h"

/* Relative files are sought in `cwd`. Fails with ERR_INPUT. */
bool endpoint_find(const Settings *settings, const Strings *env, const char *cwd, Arena *arena,
                   Endpoint *endpoint, Error *err);
