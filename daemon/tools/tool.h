/* Finding vendor tools, and knowing exactly which one was found.
 *
 * A tool's identity covers the content of its executable, of the libraries and data that it loads,
 * and the variables that it is given. It holds no path. */
#pragma once

#include "daemon/server/session.h"

typedef struct ToolScan ToolScan;

/* Lists are NULL-terminated; a name that ends in '*' is a prefix. */
typedef struct {
    const char *name, *other_name;
    const char *needed_for, *how_to_get;
    const char *const *keyed_variables;  /* given to it, and keyed by value */
    const char *const *finder_variables; /* given to it, and keyed by what they find */
    const char *const *opened_libraries; /* which it loads at run time */
    const char *tuning;                  /* a NAME=VALUE that only makes it faster, or NULL */
    void (*scan_data)(ToolScan *scan, const char *tool_path);
    bool is_ours; /* it runs with the daemon's environment */
} ToolKind;

typedef struct {
    const char *path;
    FileStamp stamp;
    bool counts; /* by content; otherwise it only decides what is found */
} ToolFile;

typedef VEC(ToolFile) ToolFiles;

typedef struct {
    const ToolKind *kind;
    const char *path;
    Strings env;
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
/* Of one of a tool's files. Of several threads that ask at once, one reads it. */
bool tool_file_digest(Session *session, const char *path, Digest *digest, Error *err);
/* Whether the value of this NAME=VALUE is part of the tool's identity. */
bool tool_keys_variable(const ToolKind *kind, const char *variable);
/* Fails with ERR_STALE if the tool was replaced since it was identified. */
bool tool_is_unchanged(const Tool *tool, Error *err);
