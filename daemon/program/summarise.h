/* Has the engine summarise modules, as one cached action for each. */
#pragma once

#include "daemon/action/action.h"
#include "daemon/program/module.h"
#include "daemon/tools/tool.h"

/* Sets each module's summary. Fails with ERR_INPUT, and names the module, when its IR is bad. */
bool program_summarise(Session *session, const Tool *engine, const Modules *modules, Error *err);

/* An action of the engine on one module, with the engine as its context. */
Action *module_action(Session *session, const ActionKind *kind, const Tool *engine,
                      const Module *module, ActionRun *run);
