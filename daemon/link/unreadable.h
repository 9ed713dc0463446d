/* Summaries of the modules that the engine cannot read, such as those of a newer compiler. */
#pragma once

#include "daemon/action/action.h"
#include "daemon/exec/tool.h"
#include "daemon/program/program.h"

/* Gives each such module a summary, by asking the llvm-nm beside the vendor's `llvm_link`.
 * Fails with ERR_INPUT, and the engine's complaint, when that cannot tell either. */
bool summarise_unreadable(Session *session, const Tool *llvm_link, const Modules *modules,
                          Error *err);
/* From what `llvm-nm -m` prints. False if a line has a form that we do not know. */
bool summary_from_symbol_list(Arena *arena, const char *list, Summary *summary);
