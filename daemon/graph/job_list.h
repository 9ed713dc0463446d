/* What a DPC++ driver prints for -###, with its random temporary names made stable. */
#pragma once

#include "base/codec.h"

/* In an argument, a temporary file's name stands between these two bytes, as in "\x01" "7.bc\x02".
 * Files are numbered in order of first use. */
#define TEMP_OPEN "\x01"
#define TEMP_CLOSE "\x02"

typedef VEC(Strings) Commands;

typedef struct {
    Commands commands;
    const char *warnings;      /* the driver's own */
    const char *installed_dir; /* "" when it did not say; it is not encoded */
} JobList;

/* Temporary files are those under `temp_directory`. False when the text is not understood. */
bool job_list_parse(Bytes text, const char *temp_directory, Arena *arena, JobList *list);
void put_job_list(Buffer *out, const JobList *list);
JobList get_job_list(Reader *in, Arena *arena);

/* Appends the temporary files that the argument names. */
void arg_temps(Arena *arena, const char *arg, Strings *names);
typedef const char *TempNamer(void *context, const char *name);
const char *arg_with_temps_named(Arena *arena, const char *arg, TempNamer *namer, void *context);
TempNamer temp_name_in_map; /* its context is a Map of texts */
