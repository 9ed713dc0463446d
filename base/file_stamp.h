/* What the file system says of a file. Stamps that differ prove a change. Equal ones prove nothing
 * beyond one request by themselves: cache/file_memo.c has the further conditions. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/stat.h>

/* All zero for a missing file. */
typedef struct {
    uint64_t device, inode, size;
    int64_t modified_ns, changed_ns;
    /* Unique until the next boot, or 0 before Linux 6.8. Each mount namespace has other ids. */
    uint64_t mount;
} FileStamp;

/* `flags` may have AT_SYMLINK_NOFOLLOW, AT_EMPTY_PATH, and AT_STATX_FORCE_SYNC, which has NFS ask
 * its server. Returns the file's mode, or 0 with the cause in errno. */
mode_t file_stamp_take(int directory, const char *path, int flags, FileStamp *stamp);
FileStamp file_stamp_at(const char *path);
/* Never from NFS's attribute cache. */
FileStamp file_stamp_of(int fd);

bool file_stamp_equal(const FileStamp *a, const FileStamp *b);
/* For stamps from two mount namespaces, or where the file system is identified otherwise. */
bool file_stamp_equal_but_for_mount(const FileStamp *a, const FileStamp *b);
