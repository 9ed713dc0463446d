/* Bitcode that one step hands to the next is as large as the program, and an edit changes all of
 * it. So the store keeps only its digest, which is enough to look up the next step. A link that
 * does need the bytes, such as one with new options for that step, runs their maker again. */
#pragma once

#include "daemon/action/action.h"

/* Whether the store is to keep the bytes of this output, which must be pinned. */
bool intermediates_are_kept(const Action *action, const Blob *output);
/* For an action that was found in the store: lets its outputs be made again on demand. */
void intermediates_offer(Session *session, Action *action);
