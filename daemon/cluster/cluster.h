/* AOT jobs on other machines. Whatever goes wrong there, the job then runs here, so a tool's
 * errors always come from the user's own machine. */
#pragma once

#include "daemon/action/action.h"

/* How many more actions of this kind the session can have under way, beyond the local slots. */
size_t cluster_width(const Session *session, const ActionKind *kind);
/* Whether a node ran the action, whose inputs are pinned. */
bool cluster_run(Session *session, Action *action);
/* Sends an empty job, and gives the name of the node that answered, or NULL if it was still
 * queued after a few seconds. */
bool cluster_ping(Session *session, const char **node, Error *err);
