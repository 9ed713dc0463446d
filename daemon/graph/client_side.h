/* The client's side of the graph. Compiles and host links run there, with the caller's directory,
 * terminal and umask, and temporary files cross over as jobs need them. */
#pragma once

#include "base/process.h"
#include "daemon/graph/bundles.h"
#include "daemon/graph/graph.h"
#include "daemon/graph/invocation.h"

typedef struct {
    const Invocation *invocation;
    Session *session;
    Arena *arena;
    Graph *graph;
    Bundles *bundles;
    Map in_client; /* the names of the temporary files that exist in the client's directory */
    size_t jobs_run, modules_compiled;
} ClientSide;

ClientSide client_side_create(const Invocation *invocation, Graph *graph, Bundles *bundles);
/* A job that fails is ERR_TOOL, with its status. */
bool client_side_run(ClientSide *client, const Job *job, Error *err);
/* Captures what the job prints. One that fails is a status in *result, and no error. */
bool client_side_run_quietly(ClientSide *client, const Job *job, RunResult *result, Error *err);
/* What comes before and after a job, for a caller that runs the command itself. */
bool client_side_begin(ClientSide *client, const Job *job, Strings *argv, Error *err);
bool client_side_end(ClientSide *client, const Job *job, int status, Error *err);
/* Puts a temporary file there, as if one of its jobs had written it. */
bool client_side_provide(ClientSide *client, const char *name, Blob *blob, Error *err);
/* Gives values to the range's inputs that compiles and trial links have left in the client. */
bool client_side_fetch_inputs(ClientSide *client, JobRange range, Error *err);
