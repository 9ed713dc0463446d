/* Incremental mode runs the vendor's tools on each group alone, from link to wrapped object, and
 * gives the host link all the objects. An edit then costs the groups that it touches. */
#pragma once

#include "daemon/graph/host_jobs.h"

/* The jobs must be prepared. Where exact mode is needed it uses that, and the journal says why. */
bool incremental_run(Host *host, Segment segment, Error *err);
/* Native mode. */
bool incremental_run_with_engine(Host *host, Segment segment, Error *err);
