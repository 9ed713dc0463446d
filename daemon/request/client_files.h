/* The client's files as blobs, known by their digests. Any thread. */
#pragma once

#include "daemon/request/blob.h"
#include "daemon/request/client_paths.h"

typedef struct {
    const char *path;
    int error;  /* an errno; EISDIR or ESPIPE for what is not a regular file */
    Blob *blob; /* NULL on an error */
    char head[FILE_HEAD_SIZE];
} ClientFile;

/* One result for each path. A file that cannot be read is a result, not an error. */
bool client_files_identify(Session *session, const Strings *paths, ClientFile **files, Error *err);
/* Fails with ERR_INPUT, naming the file and the cause, when it could not be read. */
bool client_file_check(const ClientFile *file, Error *err);
bool client_file_starts_with(const ClientFile *file, const char *magic);
