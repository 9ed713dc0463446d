/* The client's files. The client opens them, with its own rights, folder and view of the file
 * system; the daemon only reads the descriptors. Any thread. */
#pragma once

#include "daemon/request/blob.h"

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

/* Copies the file into the scratch folder. Fails with ERR_STALE if it is no longer `expected`. */
bool client_file_snapshot(Session *session, const char *path, const BlobId *expected,
                          const char **copy, Error *err);

/* For each path, `visit` gets a descriptor that it must not close, or -1 and an errno. That is
 * the file's own: a lasting shortage of descriptors or memory fails with ERR_SYSTEM instead. */
typedef bool FileVisitor(void *context, size_t index, int fd, int error, Error *err);
bool client_files_visit(Session *session, const Strings *paths, FileVisitor *visit, void *context,
                        Error *err);
