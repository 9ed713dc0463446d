/* From one of the driver's jobs to a tool's action. Its files are named by their place in this job
 * alone, so its key does not depend on other jobs, or on the driver's random names. */
#pragma once

#include "daemon/graph/graph.h"

/* Identifies each job's tool and the files that its arguments name, so that its key holds
 * no path. */
bool graph_prepare(Graph *graph, JobRange range, Error *err);

/* All of the job's inputs must have values. */
Action *job_action_create(const Graph *graph, const Job *job);
/* Whether it is sure to write nothing of its input's module ids. */
bool job_drops_module_ids(const Job *job);
/* Whether the job's bitcode stands for the whole program, or for a whole group. */
bool job_has_intermediates(const Job *job);
/* Appends the value of each output of a job whose action has succeeded. Fails with
 * ERR_PASSTHROUGH. */
bool job_action_results(const Graph *graph, const Job *job, Row *results, Error *err);
