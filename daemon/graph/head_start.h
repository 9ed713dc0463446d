/* While the driver lists its jobs, which takes most of a second on a large link, the first of them
 * is guessed and run. The guess counts only if its key turns out to be that of a real job. */
#pragma once

#include "daemon/action/action.h"
#include "daemon/graph/invocation.h"

typedef struct HeadStart HeadStart;

/* NULL when no guess is worth making. */
HeadStart *head_start_begin(const Invocation *invocation);
/* If `action` is the one that was guessed, waits for it and fills in its result. Takes NULL too. */
bool head_start_supplies(HeadStart *start, Action *action);
/* Stops a guess that nobody wanted. Takes NULL too. */
void head_start_end(HeadStart *start);
