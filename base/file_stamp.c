#include "base/file_stamp.h"

#include "base/clock.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>

/* STATX_MNT_ID_UNIQUE and the place of stx_mnt_id, which the headers of many clusters lack. */
enum { WANT_UNIQUE_MOUNT_ID = 0x4000, MOUNT_ID_OFFSET = 0x90 };

mode_t file_stamp_take(int directory, const char *path, int flags, FileStamp *stamp)
{
    *stamp = (FileStamp){ 0 };
    /* Some containers forbid statx, so it only refreshes the attributes and gives the mount. */
    struct statx extended = { 0 };
    if (statx(directory, path, flags, STATX_BASIC_STATS | WANT_UNIQUE_MOUNT_ID, &extended) != 0
        && errno == ENOENT)
        return 0;
    struct stat status;
    if (fstatat(directory, path, &status, flags & ~AT_STATX_FORCE_SYNC) != 0)
        return 0;
    *stamp = (FileStamp){ .device = status.st_dev,
                          .inode = status.st_ino,
                          .size = (uint64_t)status.st_size,
                          .modified_ns = timespec_ns(status.st_mtim),
                          .changed_ns = timespec_ns(status.st_ctim) };
    if (extended.stx_mask & WANT_UNIQUE_MOUNT_ID)
        memcpy(&stamp->mount, (const char *)&extended + MOUNT_ID_OFFSET, sizeof stamp->mount);
    return status.st_mode;
}

FileStamp file_stamp_at(const char *path)
{
    FileStamp stamp;
    file_stamp_take(AT_FDCWD, path, 0, &stamp);
    return stamp;
}

FileStamp file_stamp_of(int fd)
{
    FileStamp stamp;
    file_stamp_take(fd, "", AT_EMPTY_PATH | AT_STATX_FORCE_SYNC, &stamp);
    return stamp;
}

bool file_stamp_equal(const FileStamp *a, const FileStamp *b)
{
    return a->mount == b->mount && file_stamp_equal_but_for_mount(a, b);
}

bool file_stamp_equal_but_for_mount(const FileStamp *a, const FileStamp *b)
{
    return a->device == b->device && a->inode == b->inode && a->size == b->size
        && a->modified_ns == b->modified_ns && a->changed_ns == b->changed_ns;
}
