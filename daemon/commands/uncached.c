#include "daemon/commands/uncached.h"

#include "daemon/request/known_links.h"
#include "daemon/request/outcome.h"

#include <stdlib.h>

bool uncached_command(Session *session, Error *err)
{
    const Strings *args = &session->request.args;
    Counter reason = args->count == 4 ? counter_find(args->items[0]) : COUNTER_NONE;
    if (!counter_is_passthrough_reason(reason))
        return fail(err, ERR_INPUT,
                    "'uncached' takes a passthrough counter, an output, a reason and a time");
    /* A wrapper that clears the environment may have run syclink, unknown to the outer one. */
    if (known_link_is_since(session, args->items[1], strtoll(args->items[3], NULL, 10)))
        return true;
    outcome_begin(session, args->items[1]);
    error_decline(err, (int)reason, "%s", args->items[2]);
    return outcome_record_uncached(session, err);
}
