/* Which variables a wrapper may have read. Unlike a vendor's tool, it need not ask for them by
 * name. */
#pragma once

#include "daemon/request/view.h"

/* Whether any program of the command is not the vendor's, or could not be watched. */
bool wrappers_are_present(const Observation *seen, const bool *is_vendors);
/* Adds the variables that count. Sets *are_plain if the wrappers can have read nothing else that we
 * do not observe, such as the clock. `inputs` are the sifted sights. */
bool wrappers_add_variables(Session *session, const Observation *seen, const bool *is_vendors,
                            const Sights *inputs, Reads *reads, bool *are_plain, Error *err);
