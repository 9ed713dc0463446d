/* Files as the client sees them: from its directory, with its rights and its mounts. The client
 * opens or examines each path, and the daemon reads only the descriptors. Any thread. */
#pragma once

#include "base/path_metadata.h"
#include "daemon/request/session.h"

#include <stddef.h>

/* The daemon divides its limit on open files, so that a low one only slows it down: about three
 * eighths go to clients, as much to jobs, and an eighth to the batches of files that clients open.
 * Each result is at least 1. */
unsigned descriptors_client_limit(void);
unsigned descriptors_job_limit(void);

/* For each path, `visit` gets a descriptor that it must not close, or -1 and an errno. That is
 * the file's own: a lasting shortage of descriptors or memory fails with ERR_SYSTEM instead. */
typedef bool FileVisitor(void *context, size_t index, int fd, int error, Error *err);
bool client_files_visit(Session *session, const Strings *paths, FileVisitor *visit, void *context,
                        Error *err);
/* Whether an errno tells of such a shortage, and nothing of the file. */
bool error_is_shortage(int error);

/* As file_memo_identify, but waits for a thread that is already reading the file: a compiler is
 * hundreds of megabytes. `path` is for the message. */
bool hashing_identify(Session *session, const char *path, int fd, FileMetadata *metadata,
                      Error *err);
/* 0 for a regular file that the client has opened for reading; else an errno. */
int client_file_status(int fd, struct stat *status);
/* Copies the open file into the scratch directory, and tells what was copied. */
bool client_file_copy(Session *session, int fd, const char *path, FileMetadata *metadata,
                      const char **copy, Error *err);
/* The same by its path. Fails with ERR_STALE if it is no longer `expected`. */
bool client_file_copy_by_path(Session *session, const char *path, const BlobId *expected,
                              const char **copy, Error *err);

typedef struct {
    const char *path;
    Look look;
    PathMetadata metadata; /* the answer */
} PathQuestion;

typedef VEC(PathQuestion *) PathQuestions;

/* The daemon looks for itself when there is no client any more. A shared daemon also does so for
 * absolute paths, since its tools run under its own mounts and a client may lie. */
bool client_paths_examine(Session *session, const PathQuestions *questions, Error *err);
/* Opens the files that client_paths_examine would look at. `index` counts as in `paths`, and may
 * come twice. */
bool client_paths_visit(Session *session, const Strings *paths, FileVisitor *visit, void *context,
                        Error *err);
