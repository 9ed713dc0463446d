/* `syclink COMPILER ARGS`: runs a DPC++ driver's job list, with its device jobs as cached actions.
 * launch.c lists the steps. */
#pragma once

#include "base/map.h"
#include "daemon/driver/jobs.h"
#include "daemon/pipeline/unpack.h"

bool launch_command(Session *session, Error *err);

/* An object or archive of the user's, and the device code in it. */
typedef struct {
    const ClientFile *file;
    DeviceCodes codes;
    bool is_thin;
} Bundle;

typedef struct {
    Session *session;
    Arena *arena;
    const char *compiler;
    Strings args;
    const char *temp_folder; /* the client's */

    JobList list;
    Jobs jobs;
    Map bundles;   /* by path */
    Map tools;     /* by path */
    Map values;    /* by temporary name */
    Map in_client; /* the temporary names that exist in temp_folder */
} Launch;

/* The job list: remembered, if all that decides it is unchanged, or else asked for. */
bool launch_get_plan(Launch *launch, Error *err);
/* The files that can change a plan, as far as the command line and `config_files` name them. */
bool launch_digest_inputs(Launch *launch, const Strings *config_files, Digest *digest, Error *err);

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
/* Identifies the jobs' tools and the files that their arguments name. */
bool launch_prepare_jobs(Launch *launch, Segment segment, Error *err);
/* Runs the jobs that are not done, as many at once as their inputs allow. */
bool launch_evaluate(Launch *launch, Segment segment, Error *err);

bool launch_run_in_client(Launch *launch, const Job *job, Error *err);
