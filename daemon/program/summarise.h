/* Has the engine summarise modules, as one cached action for each. */
#pragma once

#include "daemon/action/action.h"
#include "daemon/exec/tool.h"
#include "daemon/program/program.h"

/* Sets each module's summary, and its symbol hashes if it wants and merits them. Bad IR in the
 * user's code sets `why_unreadable`; in any other module it fails with ERR_INPUT, and names the
 * module. `engine` is NULL if the caller has not identified it. */
bool program_summarise(Session *session, const Tool *engine, const Modules *modules, Error *err);

typedef enum { TEXT_WITH_DEBUG_INFO, TEXT_WITHOUT_DEBUG_INFO } TextDetail;

/* The module as text IR, which the caller releases with file_unmap. Nothing is cached. */
bool module_text(Session *session, Blob *module, TextDetail detail, Bytes *text, Error *err);
