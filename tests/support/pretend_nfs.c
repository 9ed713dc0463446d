/* Preloaded, this makes every file system look like NFSv4 without delegations, on a kernel before
 * 6.8 if $PRETEND_OLD_KERNEL is set. $PRETEND_TYPE gives another type, and $PRETEND_CTIME the one
 * ctime in seconds that every file has, as from a server whose clock is behind and slow to tick. */
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <stdarg.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/statfs.h>
#include <sys/syscall.h>
#include <unistd.h>

static int with_type(long result, struct statfs *status)
{
    const char *type = getenv("PRETEND_TYPE");
    status->f_type = type ? strtol(type, NULL, 0) : 0x6969;
    return (int)result;
}

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): libc's are reserved. */
int statfs(const char *path, struct statfs *status)
{
    return with_type(syscall(SYS_statfs, path, status), status);
}

int fstatfs(int fd, struct statfs *status)
{
    return with_type(syscall(SYS_fstatfs, fd, status), status);
}

int fcntl(int fd, int command, ...)
{
    va_list rest;
    va_start(rest, command);
    void *argument = va_arg(rest, void *);
    va_end(rest);
    if (command == F_SETLEASE) {
        errno = EAGAIN;
        return -1;
    }
    __typeof__(fcntl) *real = dlsym(RTLD_NEXT, "fcntl");
    return real(fd, command, argument);
}

int statx(int directory, const char *path, int flags, unsigned mask, struct statx *status)
{
    if (getenv("PRETEND_OLD_KERNEL"))
        mask &= STATX_BASIC_STATS;
    return (int)syscall(SYS_statx, directory, path, flags, mask, status);
}

int fstatat(int directory, const char *path, struct stat *status, int flags)
{
    int result = (int)syscall(SYS_newfstatat, directory, path, status, flags);
    const char *seconds = getenv("PRETEND_CTIME");
    if (seconds)
        status->st_ctim = (struct timespec){ .tv_sec = strtol(seconds, NULL, 0) };
    return result;
}
/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */
