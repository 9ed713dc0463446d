/* Searches DPC++'s IR for a mark that the engine does not know. */
#pragma once

#include "daemon/engine/sycl.h"

/* Notes in the module's summary the first such mark on the module as a whole, and the first on each
 * symbol or in its body. An unsupported construct comes before any mark. */
void marks_note_unknown(Ir *ir, LLVMModuleRef module, const AllVariableAttributes *variables,
                        Summary *summary);
