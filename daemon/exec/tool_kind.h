/* What we know of one vendor's tool before we have found it. */
#pragma once

#include "base/file_stamp.h"
#include "base/text.h"

typedef struct ToolScan ToolScan;

/* Lists are NULL-terminated, and may be NULL; a name that ends in '*' is a prefix. */
typedef struct {
    const char *name, *other_name;
    const char *needed_for, *how_to_get; /* for a user who lacks it */
    const char *const *finder_variables; /* keyed by what they find, and not by their paths */
    const char *const *usual_variables;  /* that it reads; a node gets these with its first job */
    const char *const *opened_libraries; /* which it loads at run time */
    void (*scan_data)(ToolScan *scan, const char *tool_path); /* adds its data files; may be NULL */
    /* Whether, with these arguments, it compiles for the CPU that it runs on; may be NULL. */
    bool (*uses_host_cpu)(const Strings *args);
    /* For a shared daemon: the flags, also inside option strings, that name no file and load no
     * code; and whether it would take source code, which can include any file. */
    const char *const *safe_flags;
    bool compiles_source;
    /* It starts no other program, so a wrapper in its place is stopped before it repeats
     * long work. */
    bool is_single_program;
    bool is_ours; /* it runs with the daemon's environment */
} ToolKind;

typedef struct {
    const char *path;
    FileStamp stamp;
    uint64_t file_system; /* from file_system_instance */
    bool counts;          /* by content; otherwise it only decides what is found */
} ToolFile;

typedef VEC(ToolFile) ToolFiles;
