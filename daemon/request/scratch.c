#include "daemon/request/scratch.h"

#include "base/files.h"
#include "base/lock.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

enum { NEARLY_FULL = 256 * 1024 };

void scratch_init(Scratch *scratch, Arena *arena, const char *store, const char *tmpdir)
{
    *scratch = (Scratch){ .arena = arena, .mutex = PTHREAD_MUTEX_INITIALIZER, .lock = -1 };
    if (store) {
        vec_push(arena, &scratch->parents, path_join(arena, store, "tmp"));
        return;
    }
    if (tmpdir && *tmpdir == '/')
        vec_push(arena, &scratch->parents, tmpdir);
    vec_push(arena, &scratch->parents, "/tmp");
    vec_push(arena, &scratch->parents, "/dev/shm");
}

/* A daemon that starts removes every directory that is not marked, and may do so before we mark
 * it. */
static bool create_in(Scratch *scratch, const char *parent)
{
    for (;;) {
        scratch->path = mkdtemp((char *)path_join(scratch->arena, parent, "syclink-XXXXXX"));
        if (!scratch->path)
            return false;
        scratch->lock = open(scratch->path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
        if (fd_mark_in_use(scratch->lock, scratch->path))
            return true;
        fd_close(&scratch->lock);
    }
}

static bool create(Scratch *scratch, Error *err)
{
    vec_each (parent, &scratch->parents) {
        if (scratch->parents.count == 1)
            mkdir(*parent, 0700);
        if (create_in(scratch, *parent))
            return true;
    }
    return fail_errno(err, ERR_SYSTEM, "cannot create a directory in %s",
                      scratch->parents.items[0]);
}

bool scratch_name(Scratch *scratch, Arena *arena, const char **path, Error *err)
{
    LOCK(&scratch->mutex);
    if (!scratch->path && !create(scratch, err))
        return false;
    *path = text_format(arena, "%s/%u", scratch->path, scratch->next_number++);
    return true;
}

bool scratch_file(Scratch *scratch, Arena *arena, const char **path, int *fd, Error *err)
{
    return scratch_name(scratch, arena, path, err)
        && ((*fd = open(*path, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600)) >= 0
            || fail_errno(err, ERR_SYSTEM, "cannot write %s", *path));
}

bool scratch_directory(Scratch *scratch, Arena *arena, const char **path, Error *err)
{
    return scratch_name(scratch, arena, path, err)
        && (mkdir(*path, 0700) == 0 || fail_errno(err, ERR_SYSTEM, "cannot create %s", *path));
}

bool scratch_is_usable(Scratch *scratch, Error *err)
{
    LOCK(&scratch->mutex);
    struct statvfs disk;
    if (!scratch->path)
        return true;
    if (statvfs(scratch->path, &disk) != 0)
        return fail_errno(err, ERR_SYSTEM, "%s", scratch->path);
    uint64_t free_blocks = geteuid() == 0 ? disk.f_bfree : disk.f_bavail;
    if ((disk.f_blocks && free_blocks * disk.f_frsize < NEARLY_FULL) || (disk.f_flag & ST_RDONLY))
        return fail(err, ERR_SYSTEM, "the disk of %s is full or read-only", scratch->path);
    return true;
}

void scratch_forget_if_deleted(Scratch *scratch)
{
    LOCK(&scratch->mutex);
    if (!scratch->path || file_exists(scratch->path))
        return;
    scratch->path = NULL;
    fd_close(&scratch->lock);
}

void scratch_remove(Scratch *scratch)
{
    LOCK(&scratch->mutex);
    if (scratch->path)
        tree_remove(scratch->path);
    scratch->path = NULL;
    fd_close(&scratch->lock);
}

void scratch_remove_abandoned(const char *store)
{
    LOCAL_ARENA(arena);
    const char *parent = path_join(arena, store, "tmp");
    Strings names = directory_list(arena, parent);
    vec_each (name, &names) {
        const char *path = path_join(arena, parent, *name);
        AUTO_CLOSE int fd = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
        if (fd < 0 || flock(fd, LOCK_EX | LOCK_NB) == 0)
            tree_remove(path);
    }
}
