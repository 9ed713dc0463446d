/* What a job will take, from the last job of its kind and label, or else from its inputs' size. */
#pragma once

#include "daemon/action/action.h"

typedef struct {
    uint64_t time_us, memory;
} Estimate;

Estimate estimate_for(Session *session, const Action *action);
void estimate_learn(Session *session, const Action *finished);
