#include "daemon/server/outcome.h"

bool outcome_record(Session *session, bool ok, const Error *err)
{
    if (ok)
        session_count(session, session->did_device_work ? COUNTER_LINK_MISSES : COUNTER_LINK_HITS,
                      1);
    else if (err->kind == ERR_INPUT || err->kind == ERR_TOOL)
        session_count(session, COUNTER_LINK_ERRORS, 1);
    return ok;
}
