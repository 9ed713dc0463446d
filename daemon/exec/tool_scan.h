/* Works out which files make up a tool, before it has run: the dynamic loader lists its libraries,
 * and its kind adds its data. Whatever this misses is intercepted when the tool is observed. */
#pragma once

#include "cache/file_memo.h"
#include "daemon/exec/tool_kind.h"

struct ToolScan {
    Arena *arena;
    const Strings *env;
    FileMemo *memo;
    const char *loader; /* the dynamic loader of the last program scanned */
    ToolFiles files;
    bool failed;
    bool is_trusted; /* any later change will show in `files` */
};

/* The caller sets `arena`, `env` and `memo`. Fails with ERR_SYSTEM. */
bool tool_scan(ToolScan *scan, const ToolKind *kind, const char *path, Error *err);
bool tool_file_has_changed(const ToolFile *file);

/* For ToolKind.scan_data. A missing file is watched, in case it appears. */
void scan_add_file(ToolScan *scan, const char *path);
/* Watches a directory or file that only decides what is found. */
void scan_watch(ToolScan *scan, const char *path);
/* Adds the files of `directory` whose names match a NULL-terminated list of fnmatch patterns. */
void scan_add_matching(ToolScan *scan, const char *directory, const char *const *patterns);
/* Adds a library, by path or by name, with all that it needs. */
void scan_add_library(ToolScan *scan, const char *tool_path, const char *library);
