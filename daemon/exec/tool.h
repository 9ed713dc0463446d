/* Finding vendor tools, and knowing exactly which one was found.
 *
 * A tool's identity covers the names and content of its executable and of the libraries and data
 * that it is known to load. It holds no path. Whatever else it reads is observed when it runs.
 *
 * A wrapper around a tool may choose flags by what cannot be observed, such as the clock, or by
 * what we would arrange otherwise than the driver, such as the umask and the names of files. So its
 * results are never stored, and the user's command is passed through where there is one. */
#pragma once

#include "base/map.h"
#include "daemon/exec/tool_kind.h"
#include "daemon/request/snapshot.h"

/* What one request has learnt from a tool's jobs. */
typedef struct {
    atomic_bool needs_client; /* so its other jobs are not tried in our directory first */
    atomic_bool runs_alone;   /* there, since it has effects or cannot be followed */
    atomic_bool has_warned;
    const Bytes *_Atomic node_reads; /* those of its last job on a node that lacked a variable */
    pthread_mutex_t self_tests_mutex;
    Map self_tests; /* those of aot_job.c, by a job's arguments */
} ToolExperience;

typedef struct {
    const ToolKind *kind;
    const char *path; /* absolute, and with the name by which it was found */
    Strings finders;  /* the variables by which it finds its parts, with absolute paths */
    /* The others that the dynamic loader reads; they are in its identity. */
    Strings loader_variables;
    Root root;
    ToolExperience *experience;
    Digest identity;
    Digest stamps; /* tells installations apart without reading them */
    ToolFiles files;
} Tool;

typedef struct ToolCache ToolCache;

ToolCache *tool_cache_create(void);
void tool_cache_destroy(ToolCache *cache);

/* `path` is absolute. Fails with ERR_SYSTEM. */
bool tool_identify(Session *session, const ToolKind *kind, const char *path, const Tool **tool,
                   Error *err);
/* Searches the client's PATH, past our own shims. Fails with ERR_INPUT, saying where it looked
 * and how to get the tool. */
bool tool_find(Session *session, const ToolKind *kind, const Tool **tool, Error *err);
/* Whether the user has vouched for the wrapper at `path`, by naming it in `ignored_paths`. It then
 * counts as the tool itself. */
bool tool_wrapper_is_trusted(const Session *session, const char *path);
/* Whether `path` is a script for which the user has not vouched. Only a run shows a
 * compiled one. */
bool tool_is_wrapper_script(const Session *session, const char *path);
/* Passes the user's command through, with the AOT compilers beneath it intercepted. */
bool tool_pass_wrapper_through(const char *path, Error *err);
/* Of one of a tool's files. Of several threads that ask at once, one reads it. */
bool tool_file_digest(Session *session, const char *path, Digest *digest, Error *err);
/* Whether this NAME=VALUE tells the tool where its parts are. */
bool tool_finds_by(const ToolKind *kind, const char *variable);
/* Fails with ERR_STALE if the tool was replaced since it was identified. */
bool tool_is_unchanged(const Tool *tool, Error *err);
