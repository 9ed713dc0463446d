/* Which program a launcher's command names, and what its words ask for. */
#pragma once

#include "base/text.h"

typedef struct {
    Strings command; /* as it is to be run */
    Strings words;   /* the same with its response files expanded, if they could be read */
    bool is_readable;
    bool is_found;
    bool is_driver;    /* the vendor's own program, and no wrapper */
    bool may_use_sycl; /* as far as we can see: a wrapper may still add the flag */
    bool is_compile;
    bool may_link; /* device code, which some compiles do too */
    bool only_makes_objects;
} Compiler;

/* Where the program is one of our links in libexec/syclink/compilers, this takes the next of its
 * name on PATH, and removes the links' folder from PATH. */
Compiler compiler_examine(Arena *arena, const Strings *command);
