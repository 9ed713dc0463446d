/* Starting the device work of an object's links while its host pass still runs. */
#pragma once

#include "daemon/driver/compile_plan.h"

/* The device passes must have ended. Fails only if the client cannot be asked. */
bool link_ahead(const Invocation *invocation, const CompilePlan *plan, Error *err);
