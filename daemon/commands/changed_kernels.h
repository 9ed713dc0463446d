/* Which kernels have other code than in the link before. This only informs the user, and no key
 * rests on it. */
#pragma once

#include "daemon/request/session.h"

typedef struct {
    const char *name; /* mangled */
    const char *how;  /* "changed", "added" or "removed"; for `syclink link`, "rebuilt" */
} KernelChange;

typedef struct {
    VEC(KernelChange) list;
    bool were_compared; /* some module differs, and its kernels were looked at */
    const char *caveat; /* why the list may lack some, or NULL */
} KernelChanges;

KernelChanges changed_kernels_find(Session *session, const KeyInputs *now, const KeyInputs *before);
