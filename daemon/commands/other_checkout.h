/* Tells `explain` when a miss is only due to the place of a checkout. */
#pragma once

#include "daemon/request/session.h"

/* Compares the link's device code with that of the link before it, which had the key inputs
 * `earlier`, or else with that of the latest link of the same file name in another directory. Gives
 * a remark for the user if they differ in a path and in nothing else, and otherwise NULL. */
const char *other_checkout_remark(Session *session, const LinkReport *report,
                                  const KeyInputs *earlier);
