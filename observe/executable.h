/* What execve would run for a path. The stub loads programs itself, so the kernel never says. */
#pragma once

#include "base/text.h"

typedef struct {
    const char *path;  /* as it was given to execve */
    const char *file;  /* the real path of the ELF file; for a script, its interpreter's */
    Strings words;     /* for a script, those that replace its first argument */
    int error;         /* with which execve would fail, or 0 */
    bool needs_kernel; /* it cannot be read, or is for another processor or for binfmt_misc */
} Executable;

/* A relative path counts from `directory`. */
Executable executable_resolve(Arena *arena, const char *directory, const char *path);
/* As execvp finds it, from our own directory. */
Executable executable_search(Arena *arena, const char *name);
