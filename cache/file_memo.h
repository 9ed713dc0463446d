/* Remembers file digests by device, inode, size and times, in memory and in the store. */
#pragma once

#include "cache/store.h"

#include <sys/stat.h>

/* Changes whenever the file does, unless it is too fresh. All zero for a missing file. */
typedef struct {
    uint64_t device, inode, size;
    int64_t modified_ns, changed_ns;
} FileStamp;

FileStamp file_stamp_of(const struct stat *status);
FileStamp file_stamp_at(const char *path);
bool file_stamp_equal(const FileStamp *a, const FileStamp *b);
/* A file changed this recently could change again within the same tick of its clock. */
bool file_stamp_is_fresh(const FileStamp *stamp);

enum { FILE_HEAD_SIZE = 8 };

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
