/* Which program a launcher's command names, and what its words ask for. */
#pragma once

#include "base/text.h"

typedef struct {
    Strings command;  /* as it is to be run */
    Strings words;    /* the same with its response files expanded, if they could be read */
    const char *path; /* of its program; NULL when there is none */
    bool is_readable;
    bool was_our_link; /* the command named one of ours, and now names the next program */
    bool is_driver;    /* the vendor's own program, and no wrapper */
    bool may_use_sycl; /* as far as we can see: a wrapper may still add the flag */
    bool is_compile;   /* it has -c, which for a wrapper may mean anything */
    bool may_link;     /* device code, which some compiles do too */
    bool only_makes_objects;
} Compiler;

/* Where the program is one of our links in libexec/syclink/compilers, this takes the next of its
 * name on PATH, and removes the links' directory from PATH. */
Compiler compiler_examine(Arena *arena, const Strings *command);
/* Runs the driver with -### where the words do not show whether it will link device code: for a
 * link without -fsycl, and for a compile whose -c or config is in doubt. */
void compiler_ask_if_unsure(Arena *arena, Compiler *compiler);
