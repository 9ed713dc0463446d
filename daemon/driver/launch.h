/* `syclink COMPILER ARGS`: runs a DPC++ driver's job list, with its device jobs as cached actions.
 * launch.c lists the steps. */
#pragma once

#include "base/map.h"
#include "daemon/driver/jobs.h"
#include "daemon/driver/preload.h"
#include "daemon/program/unpack.h"

bool launch_command(Session *session, Error *err);

/* An object or archive of the user's, and the device code in it. */
typedef struct {
    const ClientFile *file;
    DeviceCodes codes;
    Strings member_paths; /* of a thin archive */
    bool is_thin, is_noted;
    bool is_understood; /* ELF, or an archive of nothing else: `codes` then names every bundle */
} Bundle;

typedef struct {
    Session *session;
    Arena *arena;
    const char *compiler;
    const char *label; /* of the code that its jobs work on */
    Strings args;
    const char *temp_folder; /* the client's */

    Preload preload;
    struct HeadStart *head_start;
    JobList list;
    Jobs jobs;
    Map bundles; /* by path */
    Map tools;   /* by path */
    Map values;  /* by temporary name */
    size_t in_client_jobs;
    Map in_client; /* the temporary names that exist in temp_folder */
} Launch;

/* The job list: remembered, if all that decides it is unchanged, or else asked for. */
bool launch_get_plan(Launch *launch, Error *err);

/* Makes launch->bundles hold each of the paths; a missing file has no codes. */
bool launch_load_bundles(Launch *launch, const Strings *paths, Error *err);
/* Does the job without the bundler if that is sure to give the same. */
bool launch_try_unbundle(Launch *launch, Job *job, Error *err);

/* The device jobs between two client jobs. */
typedef struct {
    Job *first, *end;
} Segment;

#define each_job(job, segment) for (Job *job = (segment).first; (job) < (segment).end; (job)++)

bool launch_run_segment(Launch *launch, Segment segment, Error *err);
/* An action that evaluates the jobs, and keeps the temporary files named by `results`. */
Action *launch_segment_action(Launch *launch, Segment segment, const Strings *results,
                              const ActionKind *kind);
/* Appends the values of those files. */
bool launch_segment_results(Launch *launch, const Action *action, Row *values, Error *err);
/* Incremental mode. It does not run where exact mode is needed, and the journal says why. */
bool launch_run_in_groups(Launch *launch, Segment segment, bool *did_run, Error *err);
/* Identifies the jobs' tools and the files that their arguments name. */
bool launch_prepare_jobs(Launch *launch, Segment segment, Error *err);
/* Runs the jobs that are not done, as many at once as their inputs allow. */
bool launch_evaluate(Launch *launch, Segment segment, Error *err);

bool launch_run_in_client(Launch *launch, const Job *job, Error *err);
