/* Identifies files that several threads or requests may want at the same time. */
#pragma once

#include "cache/file_memo.h"
#include "daemon/request/session.h"

/* As file_memo_identify, but waits for a thread that is already reading the file: a compiler is
 * hundreds of megabytes. `path` is for the message. */
bool hashing_identify(Session *session, const char *path, int fd, FileMetadata *metadata,
                      Error *err);
