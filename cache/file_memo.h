/* Remembers file digests by device, inode, size and times, in memory and in the store. */
#pragma once

#include "base/file_stamp.h"
#include "cache/store.h"

/* Enough for the type and the machine of an ELF file. */
enum { FILE_HEAD_SIZE = 20 };

typedef struct {
    BlobId id;
    char head[FILE_HEAD_SIZE]; /* the first bytes, which tell the file's type */
} FileFacts;

typedef struct FileMemo FileMemo;

FileMemo *file_memo_create(Store *store);
void file_memo_destroy(FileMemo *memo);

/* Reads the file only if it must. Leaves the cause of a failure in errno. Any thread. */
bool file_memo_identify(FileMemo *memo, DigestAlgorithm algorithm, int fd,
                        const struct stat *status, FileFacts *facts);
/* Always reads the file, writes those same bytes to `copy_to`, and corrects the memo. */
bool file_memo_snapshot(FileMemo *memo, DigestAlgorithm algorithm, int fd, int copy_to,
                        FileFacts *facts);
