#include "proto/socket.h"

#include "base/files.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/time.h>
#include <sys/un.h>
#include <unistd.h>

/* An address holds 108 bytes, so a longer path is reached through an open descriptor. */
static bool make_address(struct sockaddr_un *address, int through, const char *rest)
{
    *address = (struct sockaddr_un){ .sun_family = AF_UNIX };
    size_t room = sizeof address->sun_path;
    int size;
    if (through < 0)
        size = snprintf(address->sun_path, room, "%s", rest);
    else
        size = snprintf(address->sun_path, room, "/proc/self/fd/%d%s", through, rest);
    errno = ENAMETOOLONG;
    return (size_t)size < room;
}

int socket_connect(const char *path)
{
    struct sockaddr_un address;
    AUTO_CLOSE int through = -1;
    if (!make_address(&address, -1, path)) {
        through = open(path, O_PATH | O_CLOEXEC);
        if (through < 0 || !make_address(&address, through, ""))
            return -1;
    }
    AUTO_CLOSE int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    /* Bounds the wait when a stuck daemon's backlog or buffer is full. */
    struct timeval patience = { .tv_sec = 5 };
    if (fd < 0 || setsockopt(fd, SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof patience) != 0)
        return -1;
    if (connect(fd, (struct sockaddr *)&address, sizeof address) != 0)
        return -1;
    return fd_take(&fd);
}

int socket_listen(const char *path, mode_t mode)
{
    LOCAL_ARENA(arena);
    struct stat existing;
    if (lstat(path, &existing) == 0 && !S_ISSOCK(existing.st_mode)) {
        errno = EEXIST;
        return -1;
    }
    /* Bound under a short name and renamed, so that it appears ready and with its final mode. */
    AUTO_CLOSE int directory = open(path_directory(arena, path), O_PATH | O_DIRECTORY | O_CLOEXEC);
    const char *suffix = text_format(arena, "/.socket-%d", getpid()), *name = suffix + 1;
    struct sockaddr_un address;
    if (directory < 0 || !make_address(&address, directory, suffix))
        return -1;
    unlinkat(directory, name, 0);
    AUTO_CLOSE int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (fd < 0 || bind(fd, (struct sockaddr *)&address, sizeof address) != 0)
        return -1;
    if (fchmodat(directory, name, mode, 0) == 0 && listen(fd, SOMAXCONN) == 0
        && renameat(directory, name, directory, path_base(path)) == 0)
        return fd_take(&fd);
    int cause = errno;
    unlinkat(directory, name, 0);
    errno = cause;
    return -1;
}

bool socket_peer(int socket, struct ucred *peer)
{
    socklen_t size = sizeof *peer;
    return getsockopt(socket, SOL_SOCKET, SO_PEERCRED, peer, &size) == 0;
}

const char *socket_of_confinement(Arena *arena, const char *main_socket, uint64_t id)
{
    return text_format(arena, "%s-%016" PRIx64, main_socket, id);
}

Strings sockets_of_confinements(Arena *arena, const char *main_socket)
{
    const char *directory = path_directory(arena, main_socket);
    Strings names = directory_list(arena, directory), paths = { 0 };
    vec_each (name, &names) {
        const char *path = path_join(arena, directory, *name), *dash = strrchr(*name, '-');
        uint64_t id = dash ? strtoull(dash + 1, NULL, 16) : 0;
        if (text_equal(*name, socket_of_confinement(arena, path_base(main_socket), id)))
            vec_push(arena, &paths, path);
    }
    return paths;
}
