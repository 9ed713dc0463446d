#pragma once

#include "daemon/engine/ir.h"
#include "proto/engine/summary.h"

/* `module` must be loaded whole. It is verified here, so that later jobs can trust it and load it
 * lazily. The summary points into it. Fails with ERR_INPUT. */
bool summarise_module(Ir *ir, LLVMModuleRef module, Summary *summary, Error *err);
