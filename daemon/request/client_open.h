/* Reading the client's files. The client opens them, with its own rights, folder and view of the
 * file system; the daemon only reads the descriptors. Any thread. */
#pragma once

#include "daemon/request/session.h"

/* For each path, `visit` gets a descriptor that it must not close, or -1 and an errno. That is
 * the file's own: a lasting shortage of descriptors or memory fails with ERR_SYSTEM instead. */
typedef bool FileVisitor(void *context, size_t index, int fd, int error, Error *err);
bool client_files_visit(Session *session, const Strings *paths, FileVisitor *visit, void *context,
                        Error *err);
/* Whether an errno tells of such a shortage, and nothing of the file. */
bool error_is_shortage(int error);

/* 0 for a regular file that the client has opened for reading; else an errno. */
int client_file_status(int fd, struct stat *status);
/* Copies the open file into the scratch folder, and tells what was copied. */
bool client_file_copy(Session *session, int fd, const char *path, FileFacts *facts,
                      const char **copy, Error *err);
/* The same by its path. Fails with ERR_STALE if it is no longer `expected`. */
bool client_file_snapshot(Session *session, const char *path, const BlobId *expected,
                          const char **copy, Error *err);
