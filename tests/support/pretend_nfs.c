/* Preloaded, this makes every file system look like NFS. */
#include <sys/statfs.h>
#include <sys/syscall.h>
#include <unistd.h>

int statfs(const char *path, struct statfs *status)
{
    int result = (int)syscall(SYS_statfs, path, status);
    status->f_type = 0x6969;
    return result;
}
