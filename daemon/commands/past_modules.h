/* The user's modules of a link that is over. Its report names them, and the store has them.
 * Comparing those of two links only informs the user, and no key rests on it. */
#pragma once

#include "daemon/program/program.h"
#include "daemon/request/session.h"

/* They are not summarised yet. `syclink link` leaves none. */
Modules past_modules_named(Session *session, const KeyInputs *key_inputs);
/* The resolved program of those summarised modules that are for `triple`. */
Program past_program(Arena *arena, const Modules *modules, const char *triple);

typedef struct {
    const char *name; /* mangled */
    const char *how;  /* "changed", "added" or "removed"; for `syclink link`, "rebuilt" */
    const char *file; /* the name of its source, or else of its module; NULL for `syclink link` */
} KernelChange;

typedef struct {
    VEC(KernelChange) list;
    Strings all;        /* the kernels of the later link, if they were compared */
    bool were_compared; /* some module differs, and its kernels were looked at */
    const char *caveat; /* why the list may lack some, or NULL */
} KernelChanges;

/* Which kernels have other code than in the link before. */
KernelChanges changed_kernels_find(Session *session, const KeyInputs *now, const KeyInputs *before);
