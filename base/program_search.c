#include "base/program_search.h"

#include "base/files.h"
#include "base/magic.h"

#include <fcntl.h>
#include <unistd.h>

bool program_is_syclink(Arena *arena, const char *path)
{
    const char *real = path_real(arena, path);
    const char *own = path_real(arena, "/proc/self/exe");
    return real && (text_equal(path_base(real), "syclink") || (own && text_equal(real, own)));
}

const char *program_find(Arena *arena, const char *name, const char *search_path, const char *cwd)
{
    if (!search_path)
        search_path = "/bin:/usr/bin";
    Strings directories;
    if (strchr(name, '/'))
        directories = strings_of(arena, cwd);
    else
        directories = path_list(arena, search_path, cwd);
    vec_each (directory, &directories) {
        const char *path = path_join(arena, *directory, name);
        if (file_is_executable(path) && !program_is_syclink(arena, path))
            return path;
    }
    return NULL;
}

bool program_is_compiled(const char *path)
{
    AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC);
    char head[sizeof ELF_MAGIC] = "";
    return fd >= 0 && read(fd, head, sizeof head - 1) > 0 && text_equal(head, ELF_MAGIC);
}
