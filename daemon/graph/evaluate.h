#pragma once

#include "daemon/graph/graph.h"

/* Runs the prepared jobs that are not done, each as soon as its inputs are there. One whose input
 * never comes is left undone. */
bool graph_evaluate(Graph *graph, JobRange range, Error *err);
