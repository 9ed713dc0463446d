/* All that a process hands down to its children and that can hold them back: its cgroups,
 * namespaces, seccomp filters, tracer, rights, priority and limits. A daemon inherits these from
 * the client that starts it, and serves only clients that have the same. */
#pragma once

#include "base/text.h"

typedef struct {
    uint64_t id; /* equal for processes that are confined alike */
    bool is_traced;
} Confinement;

Confinement confinement_of_process(void);
