/* The client's side of one command: what it asks for, its files, and the jobs that run there. Those
 * are compiles and host links, with the caller's directory, terminal and umask. Temporary files
 * cross over as jobs need them. */
#pragma once

#include "base/process.h"
#include "daemon/graph/bundles.h"
#include "daemon/graph/graph.h"

typedef struct {
    Session *session;
    Arena *arena;
    const char *compiler; /* as found on the client's PATH */
    Strings args;         /* with response files expanded */
    const char *temp_directory;
    Bundles *bundles;

    /* The driver's plan. */
    Graph *graph;
    const char *warnings;      /* the driver's own */
    bool was_asked_unobserved; /* so no job in the client can be observed either */

    const char *uncached; /* why the linker wrapper did device work without us, or NULL */
    Map in_client; /* the names of the temporary files that exist in the client's directory */
    size_t jobs_run, modules_compiled;
} ClientSide;

/* A job that fails is ERR_TOOL, with its status. */
bool client_side_run(ClientSide *client, const Job *job, Error *err);
/* Captures what the job prints. One that fails is a status in *result, and no error. */
bool client_side_run_quietly(ClientSide *client, const Job *job, RunResult *result, Error *err);
/* A job's argument, with the client's paths for its temporary files. */
const char *client_side_argument(ClientSide *client, const char *arg);
/* What comes before and after a job, for a caller that runs the command itself. */
bool client_side_begin(ClientSide *client, const Job *job, Strings *argv, Error *err);
bool client_side_end(ClientSide *client, const Job *job, int status, Error *err);
/* Puts a temporary file there, as if one of its jobs had written it. */
bool client_side_provide(ClientSide *client, const char *name, Blob *blob, Error *err);
/* Gives values to the range's inputs that compiles and trial links have left in the client. */
bool client_side_fetch_inputs(ClientSide *client, JobRange range, Error *err);
