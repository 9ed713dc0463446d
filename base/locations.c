#include "base/locations.h"

#include "base/file_stamp.h"
#include "base/files.h"

#include <errno.h>
#include <limits.h>
#include <sys/stat.h>
#include <unistd.h>

/* What is not known to be local may be shared with other hosts. */
static bool may_be_on_network(Arena *arena, const char *path)
{
    struct statfs status;
    while (statfs(path, &status) != 0) {
        /* No store can be made there, which locations_prepare reports. */
        if (errno == ENOTDIR || errno == EACCES)
            return false;
        if (errno != ENOENT || text_equal(path, "/"))
            return true;
        path = path_directory(arena, path);
    }
    FileSystemKind kind = file_system_kind(&status);
    return kind == FILE_SYSTEM_NFS || kind == FILE_SYSTEM_UNKNOWN;
}

static const char *absolute(Arena *arena, const char *path)
{
    if (*path == '/')
        return path;
    char cwd[PATH_MAX];
    if (!getcwd(cwd, sizeof cwd))
        return NULL;
    return path_join(arena, cwd, path);
}

static const char *find_root(const Settings *settings, Arena *arena)
{
    const char *xdg = getenv("XDG_CACHE_HOME"), *home = getenv("HOME");
    if (*settings->of[SETTING_DIR].text)
        return absolute(arena, settings->of[SETTING_DIR].text);
    if (xdg && *xdg == '/')
        return path_join(arena, xdg, "syclink");
    return home && *home == '/' ? path_join(arena, home, ".cache/syclink") : NULL;
}

bool locations_find(const Settings *settings, Arena *arena, Locations *locations, Error *err)
{
    const char *root = find_root(settings, arena), *socket = settings->of[SETTING_SOCKET].text;
    if (!root)
        return fail(err, ERR_SYSTEM, "no place for the store; set SYCLINK_DIR or HOME");
    char host[HOST_NAME_MAX + 1] = "";
    bool on_network = may_be_on_network(arena, root);
    if (on_network)
        gethostname(host, HOST_NAME_MAX);
    const char *store =
        path_join(arena, root, text_format(arena, *host ? "store-%s" : "store", host));
    socket = *socket ? absolute(arena, socket) : path_join(arena, store, "socket");
    *locations = (Locations){ root, store, socket, on_network };
    if (!socket)
        return fail_errno(err, ERR_SYSTEM, "cannot tell the current directory");
    return true;
}

bool locations_prepare(const Locations *locations, Error *err)
{
    struct stat status;
    if (!directory_create_all(locations->store, 0700) || stat(locations->store, &status) != 0)
        return fail_errno(err, ERR_SYSTEM, "cannot create %s", locations->store);
    if (!S_ISDIR(status.st_mode) || status.st_uid != geteuid())
        return fail(err, ERR_SYSTEM,
                    "%s is not a directory of yours; set SYCLINK_DIR to one that is",
                    locations->store);
    if ((status.st_mode & 0777) != 0700 && chmod(locations->store, 0700) != 0)
        return fail_errno(err, ERR_SYSTEM, "cannot make %s private", locations->store);
    return true;
}

const char *installed_path(Arena *arena, const char *relative)
{
    char program[PATH_MAX] = "";
    if (readlink("/proc/self/exe", program, sizeof program - 1) < 0)
        return relative;
    return path_join(arena, path_directory(arena, path_directory(arena, program)), relative);
}
