/* Native mode: the engine makes a pipeline's images, and the pipeline's own jobs compile and wrap
 * them. */
#pragma once

#include "daemon/link/partitions.h"
#include "daemon/link/vendor_jobs.h"
#include "daemon/program/image_job.h"

/* For native mode: reads from a pipeline's jobs what the engine must do in their place. */

/* NULL, or why the engine cannot stand in for this pipeline's tools. Leaves `engine` unset. */
const char *native_options_read(Arena *arena, const TargetPipeline *pipeline,
                                ImageOptions *options);

/* Appends actions that together make the objects of all partitions. */
void native_add_actions(Graph *graph, const TargetPipeline *pipeline, const ImageOptions *options,
                        const Partitions *partitions, Actions *actions);
/* Of such an action, once performed: appends its objects, and tells the link report what the engine
 * left to the vendor's tools. */
bool native_results(Graph *graph, const Action *action, Row *objects, Error *err);
