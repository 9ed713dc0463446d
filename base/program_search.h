/* Finding a program on PATH without finding ourselves. */
#pragma once

#include "base/text.h"

/* Whether the file is the syclink client of any installation, or a link to one. */
bool program_is_syclink(Arena *arena, const char *path);
/* An absolute path, or NULL. A name with a slash is not searched for. */
const char *program_find(Arena *arena, const char *name, const char *search_path, const char *cwd);
/* Whether it is an ELF file, and so no script. */
bool program_is_compiled(const char *path);
