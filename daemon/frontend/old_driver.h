/* Incremental mode runs the vendor's tools on each partition alone, from link to wrapped object,
 * and gives the host link all the objects. An edit then costs the partitions that it touches. */
#pragma once

#include "daemon/graph/client_side.h"

/* The jobs must be prepared. Where exact mode is needed it uses that, and the link report says
 * why. */
bool incremental_run(ClientSide *client, JobRange range, Error *err);
/* Native mode. */
bool incremental_run_with_engine(ClientSide *client, JobRange range, Error *err);
