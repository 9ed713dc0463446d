/* The driver's commands as a graph: what kind of job each is, and which files it reads and writes.
 */
#pragma once

#include "daemon/driver/job_list.h"
#include "daemon/driver/value.h"

typedef enum {
    JOB_CLIENT,    /* a compile or a host link, which runs in the client as it is */
    JOB_TOOL,      /* a vendor tool, as a cached action */
    JOB_UNBUNDLE,  /* the same, unless we can take the sections out ourselves */
    JOB_TO_IR,     /* the same, unless its input is IR already */
    JOB_TRANSFORM, /* file-table-tform, which we do ourselves */
} JobKind;

typedef struct {
    const char *program;
    JobKind kind;
    const ToolKind *tool;
    const ActionKind *action;
} JobRow;

typedef struct {
    const JobRow *row;
    const char *path;
    Strings args;
    Strings inputs, outputs; /* temporary files, each once, in order */

    /* Under llvm-foreach, the job runs for each item of `each_of`, one of its inputs, and its one
     * output lists the results. */
    const char *each_of, *item_extension;

    const char *destination;   /* the user's file that its one output is */
    const char *linker_script; /* a temporary file that the driver itself would have written */
    bool is_linker, is_done;
    ToolJob prepared; /* the tool, and the arguments with the files that they name */
    Actions actions;
} Job;

typedef VEC(Job) Jobs;

/* Fails with ERR_DECLINED on whatever is not understood. clang -cc1 has too many options to vet, so
 * for a shared daemon it always runs in the client. */
bool jobs_from_list(Arena *arena, const JobList *list, bool is_shared, Jobs *jobs, Error *err);
/* The file of the user's that the job makes, or NULL if it makes only temporary ones. */
const char *job_users_output(const Job *job);
bool job_is_compile(const Job *job);
/* What follows `prefix` in the first argument that has it, or NULL. */
const char *job_option(const Job *job, const char *prefix);

/* The row of a device tool, or NULL. */
const JobRow *job_row_named(const char *program);
/* Where a driver is likely to find those tools. */
const char *dpcpp_tool_folder(Arena *arena, const char *compiler);
