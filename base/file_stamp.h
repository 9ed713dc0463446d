/* What the file system says of a file, which tells a change without reading it. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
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
