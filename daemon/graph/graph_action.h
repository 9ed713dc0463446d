/* A run of device jobs as one action, so that a hit is one lookup. It is keyed by the device
 * code after unbundling, which a host-only edit does not change. The jobs must be prepared. */
#pragma once

#include "daemon/graph/graph.h"

/* All the device work of a link in exact mode. */
extern const ActionKind device_link_kind;

/* An action that evaluates the jobs, and keeps the temporary files named by `results`. */
Action *graph_action_create(Graph *graph, JobRange range, const Strings *results,
                            const ActionKind *kind);
/* Appends the values of those files. */
bool graph_action_results(Session *session, const Action *action, Row *values, Error *err);

/* Exact mode: the jobs as the driver listed them. */
bool graph_run_whole(Graph *graph, JobRange range, Error *err);
