/* One run of a vendor tool, as an action. A job names its inputs and outputs as they lie in an
 * empty directory, so no path of the user's reaches its key or its output. tool_run.c runs it. */
#pragma once

#include "daemon/action/action.h"
#include "daemon/exec/tool.h"

typedef struct {
    const char *name;
    Blob *blob;
    const char *origin;     /* the user's path, for a file that an option names; else NULL */
    bool is_table;          /* its text is the names of other inputs */
    const Digest *keyed_as; /* in place of its own digest, if a part of it has no effect; or NULL */
} NamedBlob;

typedef VEC(NamedBlob) NamedBlobs;

/* An argument that holds a path, and what stands for it in the key. */
typedef struct {
    size_t position;
    const char *keyed_as;
} Disguise;

typedef struct ToolJob {
    const Tool *tool;
    Strings args;
    VEC(Disguise) disguises;
    NamedBlobs inputs;
    Strings outputs;             /* their names; with ".", it may write anything in its directory */
    const char *required_output; /* a run that leaves no such file has failed; may be NULL */
    /* The user did not ask for it, so it fails with ERR_TOOL where it would go to the client. */
    bool is_trial;
} ToolJob;

/* A job whose arguments and inputs can change without changing those of `job`. */
ToolJob tool_job_copy(Session *session, const ToolJob *job);
void tool_job_add_input(Session *session, ToolJob *job, const char *name, Blob *blob);
/* Adds options that the user wrote. One that names a file of the client's, alone or after '=' or
 * '@', makes that file an input. */
bool tool_job_add_user_options(Session *session, ToolJob *job, const Strings *options, Error *err);
bool tool_job_uses_host_cpu(const ToolJob *job);
/* Everything that decides the job's result. */
void tool_job_add_to_key(const ToolJob *job, Key *key);

/* Whether the daemon may run it, here or on a node. Its inputs must be pinned. */
bool tool_job_check_policy(const Session *session, const ToolJob *job, Error *err);

/* The files of a finished action, sorted by name. */
NamedBlobs tool_job_outputs(Session *session, const Action *action);
void tool_job_set_outputs(Session *session, Action *action, const NamedBlobs *outputs);
/* NULL when there is no such file. */
Blob *named_blob_find(const NamedBlobs *blobs, const char *name);
Blob *tool_job_required_output(Session *session, const Action *action);
