/* What a job will take, by the rule of its kind. */
#pragma once

#include "daemon/action/action.h"

/* It is worked out once for each action. */
Estimate estimate_for(Session *session, Action *action);
void estimate_learn(Session *session, const Action *finished);
