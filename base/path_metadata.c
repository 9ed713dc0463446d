#include "base/path_metadata.h"

#include "base/files.h"

#include <limits.h>
#include <unistd.h>

const char *path_link_target(Arena *arena, const char *path)
{
    char target[PATH_MAX];
    ssize_t size = readlink(path, target, sizeof target);
    return size > 0 ? arena_copy(arena, target, (size_t)size) : "";
}

static uint64_t own_mount_namespace(void)
{
    static _Atomic uint64_t inode;
    if (!inode)
        inode = file_stamp_at("/proc/self/ns/mnt").inode;
    return inode;
}

PathMetadata path_metadata_from_statx(const struct statx *found)
{
    return (PathMetadata){ found->stx_mode & (S_IFMT | S_IXUSR), file_stamp_from_statx(found), "",
                           own_mount_namespace() };
}

PathMetadata path_examine(Arena *arena, const char *path, Look look)
{
    PathMetadata metadata = { .text = "" };
    metadata.mode = file_stamp_take(AT_FDCWD, path, path_look_flags(look), &metadata.stamp)
                  & (S_IFMT | S_IXUSR);
    if (!metadata.mode)
        return metadata;
    metadata.mount_namespace = own_mount_namespace();
    if (S_ISLNK(metadata.mode)) {
        metadata.text = path_link_target(arena, path);
    } else if (look == LOOK_NAMES) {
        Strings names = directory_list(arena, path);
        metadata.text = strings_join(arena, &names, "/");
    } else if (look == LOOK_PROGRAM) {
        const char *real = path_real(arena, path);
        metadata.text = real ? real : "";
    }
    return metadata;
}

bool path_is_regular(const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 && S_ISREG(status.st_mode);
}

bool path_metadata_agree(const PathMetadata *a, const PathMetadata *b)
{
    if (a->mode != b->mode || !text_equal(a->text, b->text))
        return false;
    /* A directory's times move with every file that comes or goes in it. */
    if (!S_ISREG(a->mode))
        return true;
    if (a->mount_namespace != b->mount_namespace)
        return file_stamp_equal_but_for_mount(&a->stamp, &b->stamp);
    return file_stamp_equal(&a->stamp, &b->stamp);
}
