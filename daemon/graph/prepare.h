#pragma once

#include "daemon/graph/graph.h"

/* Identifies each job's tool and the files that its arguments name, so that its key holds no path.
 */
bool graph_prepare(Graph *graph, Segment segment, Error *err);
