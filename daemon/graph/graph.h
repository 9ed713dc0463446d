/* Jobs, joined by their temporary files: each is written by one job, and read by later ones. */
#pragma once

#include "base/map.h"
#include "daemon/graph/job.h"
#include "daemon/graph/value.h"

typedef struct {
    Session *session;
    Arena *arena;
    const char *label;    /* of the code that its jobs work on */
    Jobs jobs;            /* in the driver's order */
    Map values;           /* what the temporary files hold so far, by name */
    Map tools;            /* those identified so far */
    bool renumbers_names; /* in its SPIR-V, as spirv_names.c describes */
} Graph;

/* A run of jobs. Exact mode takes the device jobs between two client jobs as one. */
typedef struct {
    Job *first, *end;
} JobRange;

#define each_job(job, range) for (Job *job = (range).first; (job) < (range).end; (job)++)

Graph graph_create(Session *session, const char *label);
/* The jobs from `first` to the last. */
JobRange graph_from(const Graph *graph, Job *first);
/* NULL until a job has written it. */
Value *graph_value(const Graph *graph, const char *name);
void graph_set_value(Graph *graph, const char *name, Value *value);

/* The job that writes the file, or NULL. */
Job *range_producer(JobRange range, const char *name);
/* The actions that its jobs have started, in the driver's order. */
Actions range_actions(Arena *arena, JobRange range);
