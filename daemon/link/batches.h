/* Makes host objects of the engine's images, with the vendor's tools for what it refuses. */
#pragma once

#include "daemon/link/link_target.h"

/* Actions that together make the objects of all partitions. Each must have its `by_vendor`. */
Actions batches_create(Session *session, const LinkTarget *target);
/* Of such an action, once performed: appends its objects, and tells the link report what the engine
 * left to the vendor's tools. */
bool batch_results(Session *session, const Action *action, Row *objects, Error *err);
