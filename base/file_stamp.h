/* What the file system says of a file. Stamps that differ prove a change. Equal ones prove nothing
 * beyond one request by themselves: cache/file_memo.c has the further conditions. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/stat.h>
#include <sys/statfs.h>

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
/* What to ask statx for, and what its answer must have. The request's other bit is
 * STATX_MNT_ID_UNIQUE, which the headers of many clusters lack. */
enum {
    FILE_STAMP_FIELDS =
        STATX_TYPE | STATX_MODE | STATX_INO | STATX_SIZE | STATX_MTIME | STATX_CTIME,
    FILE_STAMP_REQUEST = FILE_STAMP_FIELDS | 0x4000,
};
FileStamp file_stamp_from_statx(const struct statx *found);
FileStamp file_stamp_at(const char *path);
/* Never from NFS's attribute cache. */
FileStamp file_stamp_of(int fd);

bool file_stamp_equal(const FileStamp *a, const FileStamp *b);
/* For stamps from two mount namespaces, or where the file system is identified otherwise. */
bool file_stamp_equal_but_for_mount(const FileStamp *a, const FileStamp *b);

/* How far a stamp can be trusted depends on this. */
typedef enum {
    FILE_SYSTEM_UNKNOWN, /* also FUSE, where any program may answer */
    FILE_SYSTEM_DISK,    /* local, and its times are this kernel's */
    FILE_SYSTEM_MEMORY,  /* tmpfs, where a write through mmap may never move the times */
    FILE_SYSTEM_IMAGE,   /* a format that cannot be written, such as squashfs */
    FILE_SYSTEM_OVERLAY,
    FILE_SYSTEM_NFS,
} FileSystemKind;

FileSystemKind file_system_kind(const struct statfs *status);

/* A number for the superblock that holds the open file, or 0 if none can be had. Unlike a device
 * number, it is never given to another file system while this process lives. For the daemon alone,
 * since it takes one of the user's inotify instances. Any thread. */
uint64_t file_system_instance(int fd);
