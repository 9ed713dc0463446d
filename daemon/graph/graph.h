/* The driver's commands as jobs, joined by their temporary files: each is written by one job,
 * and read by later ones. */
#pragma once

#include "base/map.h"
#include "daemon/exec/tool_job.h"
#include "daemon/graph/job_list.h"
#include "daemon/graph/value.h"
#include "daemon/graph/vendor_tools.h"

/* One command of the driver's list, with the temporary files that it reads and writes. */
typedef struct Job Job;

struct Job {
    const VendorTool *row;
    const char *path;
    Strings args;
    Strings inputs, outputs;   /* temporary files, each once, in order */
    const char *destination;   /* the user's file that its one output is; else NULL */
    const char *linker_script; /* a temporary file that the driver itself would have written */

    /* For NVIDIA and AMD, the bundler makes an archive of an archive's code. These are its members,
     * if we can tell them. */
    const struct Value *members;

    /* Under llvm-foreach, some of its inputs are lists of one length, and it expands into a job
     * for each place in them. Its one output lists their results. */
    Strings each_of;
    const char *item_extension;
    VEC(Job *) parts;
    /* Of such a part: the input that is its item of the first list, and its place there. */
    const char *item;
    size_t item_number;

    ToolJob prepared;      /* the tool, and the arguments with the files that they name */
    size_t missing_inputs; /* while the graph is evaluated */
    Action *action;        /* once it has started, unless it needs no tool */
    bool is_done;
};

typedef VEC(Job) Jobs;

bool job_runs_in_client(const Job *job);
/* Whether it stands under llvm-foreach. */
bool job_expands(const Job *job);
/* Whether it unbundles an archive, and so writes a list of the members' code. */
bool job_lists_members(const Job *job);
/* Whether it unbundles an archive into another. */
bool job_writes_archive(const Job *job);
/* Whether its row lists each of its flags. */
bool job_has_only_known_flags(const Job *job);
/* Whether it is an llvm-link that takes from its later inputs only what the first one needs. */
bool job_links_only_needed(const Job *job);
/* Whether it takes the passes' parts out of a precompiled header. */
bool job_unbundles_pch(const Job *job);
/* What follows `prefix` in the first argument that has it, or NULL. */
const char *job_option(const Job *job, const char *prefix);
/* The argument after the first `flag`, or NULL. */
const char *job_value_after(const Job *job, const char *flag);
/* The file of the user's that the job makes, or NULL if it makes only temporary ones. */
const char *job_users_output(const Job *job);
/* Appends its action and those of its parts, in the order in which the driver would run them. */
void job_add_actions(Arena *arena, const Job *job, Actions *actions);

/* The argument that names one temporary file. */
const char *temp_argument(Arena *arena, const char *name);
/* The reverse: the temporary file that is the whole of `arg`, or NULL. `arg` may be NULL. */
const char *temp_named_by(Arena *arena, const char *arg);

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

Graph *graph_create(Session *session, const char *label);
/* The jobs from `first` to the last. */
JobRange graph_from(const Graph *graph, Job *first);
/* NULL until a job has written it. */
Value *graph_value(const Graph *graph, const char *name);
void graph_set_value(Graph *graph, const char *name, Value *value);

/* The job that writes the file, or NULL. */
Job *range_producer(JobRange range, const char *name);
/* Appends the actions that its jobs have started, in the driver's order. */
void range_add_actions(Arena *arena, JobRange range, Actions *actions);
