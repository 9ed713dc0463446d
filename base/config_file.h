/* The config file: `key = value` lines, with # or ; comments. */
#pragma once

#include "base/settings.h"

/* $SYCLINK_CONFIG, or syclink/config in the XDG config directory; NULL when there is no home. */
const char *config_path(Arena *arena);

/* An unknown key is no error, so that releases can share a file; it is added to `warnings`. */
bool config_parse(Settings *settings, Bytes content, const char *path, Arena *arena,
                  Strings *warnings, Error *err);

/* The defaults, then the config file if there is one, then our environment. Expands ~ and
 * variables in paths, and prints warnings. */
bool config_load(Settings *settings, Arena *arena, Error *err);

/* Sets one key in the file, and keeps the other lines. */
bool config_update(const char *path, SettingId id, const char *value, Arena *arena, Error *err);
