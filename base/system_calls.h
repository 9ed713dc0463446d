/* Calls that glibc 2.28, which many clusters have, does not wrap. On a kernel that lacks one, it
 * fails with ENOSYS. */
#pragma once

#include <sys/syscall.h>
#include <unistd.h>

/* These numbers are the same on every architecture. */
enum { CALL_PIDFD_OPEN = 434, CALL_CLOSE_RANGE = 436 };

static inline int system_pidfd_open(pid_t pid)
{
    return (int)syscall(CALL_PIDFD_OPEN, pid, 0);
}

/* Marks every descriptor from `first` on to be closed by exec. */
static inline int system_close_on_exec_from(int first)
{
    enum { ON_EXEC = 4 };
    return (int)syscall(CALL_CLOSE_RANGE, first, ~0U, ON_EXEC);
}

static inline ssize_t system_getdents64(int directory, void *entries, size_t size)
{
    return syscall(SYS_getdents64, directory, entries, size);
}

static inline int system_gettid(void)
{
    return (int)syscall(SYS_gettid);
}
