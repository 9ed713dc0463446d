/* A password or a token: one line, without the blanks around it. Both fail with ERR_INPUT. */
#pragma once

#include "base/text.h"

/* `origin` names it in a message. */
bool secret_parse(Bytes text, const char *origin, Arena *arena, const char **secret, Error *err);
/* A relative file is sought in `cwd`. */
bool secret_read(const char *path, const char *cwd, Arena *arena, const char **secret, Error *err);
