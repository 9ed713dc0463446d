/* Remembers the digests of files that are certain to be unchanged, in memory and in the store. */
#pragma once

#include "base/file_stamp.h"
#include "cache/store.h"

/* Enough for the type and the machine of an ELF file. */
enum { FILE_HEAD_SIZE = 20 };

typedef struct {
    BlobId id;
    char head[FILE_HEAD_SIZE]; /* the first bytes, which tell the file's type */
} FileMetadata;

/* A stamp that this process can compare with a later one, whatever was mounted in between. */
typedef struct {
    FileStamp stamp;
    uint64_t file_system; /* from file_system_instance */
} FileVersion;

FileVersion file_version_of(int fd);

typedef struct FileMemo FileMemo;

FileMemo *file_memo_create(Store *store);
void file_memo_destroy(FileMemo *memo);

/* Whether each change of this file or directory from now on will give it another version. Any
 * thread. */
bool file_memo_trusts(FileMemo *memo, int fd, const FileVersion *version);
/* Reads the file only if it must. Leaves the cause of a failure in errno. Any thread. */
bool file_memo_identify(FileMemo *memo, DigestAlgorithm algorithm, int fd, FileMetadata *metadata);
/* Always reads the file, writes those same bytes to `copy_to`, and corrects the memo. */
bool file_memo_copy(FileMemo *memo, DigestAlgorithm algorithm, int fd, int copy_to,
                    FileMetadata *metadata);
