#include "base/file_stamp.h"

#include "base/clock.h"
#include "base/files.h"
#include "base/lock.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/inotify.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <unistd.h>

static uint64_t unique_mount_id(const struct statx *found)
{
    enum { MOUNT_ID_OFFSET = 0x90 }; /* of stx_mnt_id, which older headers lack too */
    uint64_t id = 0;
    if (found->stx_mask & FILE_STAMP_REQUEST & ~FILE_STAMP_FIELDS)
        memcpy(&id, (const char *)found + MOUNT_ID_OFFSET, sizeof id);
    return id;
}

mode_t file_stamp_take(int directory, const char *path, int flags, FileStamp *stamp)
{
    *stamp = (FileStamp){ 0 };
    /* Some containers forbid statx, so it only refreshes the attributes and gives the mount. */
    struct statx extended = { 0 };
    if (statx(directory, path, flags, FILE_STAMP_REQUEST, &extended) != 0 && errno == ENOENT)
        return 0;
    struct stat status;
    if (fstatat(directory, path, &status, flags & ~AT_STATX_FORCE_SYNC) != 0)
        return 0;
    *stamp = (FileStamp){ .device = status.st_dev,
                          .inode = status.st_ino,
                          .size = (uint64_t)status.st_size,
                          .modified_ns = timespec_ns(status.st_mtim),
                          .changed_ns = timespec_ns(status.st_ctim),
                          .mount = unique_mount_id(&extended) };
    return status.st_mode;
}

FileStamp file_stamp_from_statx(const struct statx *found)
{
    return (FileStamp){
        .device = makedev(found->stx_dev_major, found->stx_dev_minor),
        .inode = found->stx_ino,
        .size = found->stx_size,
        .modified_ns = found->stx_mtime.tv_sec * NS_PER_SECOND + found->stx_mtime.tv_nsec,
        .changed_ns = found->stx_ctime.tv_sec * NS_PER_SECOND + found->stx_ctime.tv_nsec,
        .mount = unique_mount_id(found),
    };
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

FileSystemKind file_system_kind(const struct statfs *status)
{
    switch ((uint32_t)status->f_type) {
    case 0xEF53:     /* ext2, ext3, ext4 */
    case 0x58465342: /* XFS */
    case 0x9123683E: /* Btrfs */
    case 0xF2F52010: /* F2FS */
    case 0x2FC12FC1: /* ZFS */
        return FILE_SYSTEM_DISK;
    case 0x01021994: /* tmpfs */
    case 0x858458F6: /* ramfs */
        return FILE_SYSTEM_MEMORY;
    case 0x73717368: /* squashfs */
    case 0xE0F5E1E2: /* EROFS */
        return FILE_SYSTEM_IMAGE;
    case 0x794C7630:
        return FILE_SYSTEM_OVERLAY;
    case 0x6969:
        return FILE_SYSTEM_NFS;
    default:
        return FILE_SYSTEM_UNKNOWN;
    }
}

/* A device number is reused as soon as its file system is unmounted, and so is a mount id before
 * Linux 6.8. Holding a file open would prevent that, but would make umount fail. So each device
 * gets one inotify watch, which does not keep it busy. The kernel ends the watch before it frees
 * the device number, and does not reuse watch descriptors, so the descriptor identifies the
 * instance. */
enum { WATCH_LIMIT = 256 };

typedef struct {
    dev_t device;
    int descriptor;
} Watch;

static struct {
    pthread_mutex_t mutex;
    int inotify;
    Watch items[WATCH_LIMIT];
    size_t count;
} watches = { .mutex = PTHREAD_MUTEX_INITIALIZER, .inotify = -1 };

/* The only events are those that end a watch: an unmount, or the removal of the watched inode. */
static void forget_ended_watches(void)
{
    struct inotify_event event;
    /* NOLINTNEXTLINE(clang-analyzer-unix.BlockInCriticalSection): the descriptor is nonblocking. */
    while (read(watches.inotify, &event, sizeof event) > 0)
        for (size_t i = watches.count; i--;)
            if (watches.items[i].descriptor == event.wd)
                watches.items[i] = watches.items[--watches.count];
}

static const char *path_of_descriptor(Arena *arena, int fd)
{
    return text_format(arena, "/proc/self/fd/%d", fd);
}

static int watch_if_on_device(Arena *arena, const char *path, dev_t device)
{
    AUTO_CLOSE int fd = open(path, O_PATH | O_CLOEXEC);
    struct stat status;
    if (fd < 0 || fstat(fd, &status) != 0 || status.st_dev != device)
        return -1;
    return inotify_add_watch(watches.inotify, path_of_descriptor(arena, fd), IN_DELETE_SELF);
}

/* Any inode of the device would do, and the topmost directory is the least likely to be removed.
 * The file itself is left when it comes from a container whose directories we cannot see. */
static int watch_device(int fd, dev_t device)
{
    LOCAL_ARENA(arena);
    const char *file = path_of_descriptor(arena, fd), *real = path_real(arena, file);
    for (const char *slash = real; slash; slash = strchr(slash + 1, '/')) {
        const char *directory = arena_copy(arena, real, (size_t)(slash + 1 - real));
        int descriptor = watch_if_on_device(arena, directory, device);
        if (descriptor > 0)
            return descriptor;
    }
    return watch_if_on_device(arena, file, device);
}

uint64_t file_system_instance(int fd)
{
    struct stat status;
    if (fstat(fd, &status) != 0)
        return 0;
    LOCK(&watches.mutex);
    if (watches.inotify < 0)
        watches.inotify = inotify_init1(IN_NONBLOCK | IN_CLOEXEC);
    forget_ended_watches();
    for (size_t i = 0; i < watches.count; i++)
        if (watches.items[i].device == status.st_dev)
            return (uint64_t)watches.items[i].descriptor;
    int descriptor = watches.count < WATCH_LIMIT ? watch_device(fd, status.st_dev) : -1;
    if (descriptor < 0)
        return 0;
    watches.items[watches.count++] = (Watch){ status.st_dev, descriptor };
    return (uint64_t)descriptor;
}
