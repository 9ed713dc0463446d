#include "base/files.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <limits.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

enum { COPY_BLOCK = 64 * 1024 };

void fd_close(int *fd)
{
    int saved = errno;
    if (*fd >= 0)
        close(*fd);
    *fd = -1;
    errno = saved;
}

int fd_take(int *fd)
{
    int taken = *fd;
    *fd = -1;
    return taken;
}

bool fd_write_all(int fd, Bytes bytes)
{
    for (size_t done = 0; done < bytes.size;) {
        ssize_t written = TEMP_FAILURE_RETRY(write(fd, bytes.data + done, bytes.size - done));
        if (written < 0)
            return false;
        done += (size_t)written;
    }
    return true;
}

bool fd_read_all(int fd, Arena *arena, size_t limit, Bytes *bytes)
{
    struct stat status;
    if (fstat(fd, &status) != 0)
        return false;
    /* One spare byte shows the end without growing, and one more holds the NUL. */
    size_t capacity = status.st_size > 0 ? (size_t)status.st_size + 1 : 4096, size = 0;
    if ((size_t)status.st_size > limit) {
        errno = EFBIG;
        return false;
    }
    char *data = arena_alloc(arena, 1, capacity + 1);
    while (size <= limit) {
        if (size == capacity) {
            capacity *= 2;
            data = memcpy(arena_alloc(arena, 1, capacity + 1), data, size);
        }
        ssize_t got = TEMP_FAILURE_RETRY(read(fd, data + size, capacity - size));
        if (got <= 0) {
            *bytes = (Bytes){ data, size };
            return got == 0;
        }
        size += (size_t)got;
    }
    errno = EFBIG;
    return false;
}

bool fd_copy(int from, int to)
{
    off_t offset = 0;
    ssize_t moved;
    do
        moved = copy_file_range(from, &offset, to, NULL, 1 << 30, 0);
    while (moved > 0);
    /* Also finishes what the kernel would not copy: across file systems, or into a pipe. */
    char block[COPY_BLOCK];
    for (;; offset += moved) {
        moved = TEMP_FAILURE_RETRY(pread(from, block, sizeof block, offset));
        if (moved <= 0)
            return moved == 0;
        if (!fd_write_all(to, (Bytes){ block, (size_t)moved }))
            return false;
    }
}

bool fd_copy_to_new_file(int from, const char *path)
{
    AUTO_CLOSE int copy = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    return copy >= 0 && fd_copy(from, copy);
}

bool fd_link_or_copy(int from, const char *path)
{
    char name[32];
    snprintf(name, sizeof name, "/proc/self/fd/%d", from);
    if (linkat(AT_FDCWD, name, AT_FDCWD, path, AT_SYMLINK_FOLLOW) == 0)
        return true;
    return fd_copy_to_new_file(from, path);
}

bool file_link_or_copy(const char *from, const char *to)
{
    if (link(from, to) == 0)
        return true;
    AUTO_CLOSE int source = open(from, O_RDONLY | O_CLOEXEC);
    return source >= 0 && fd_copy_to_new_file(source, to);
}

bool fd_mark_in_use(int fd, const char *path)
{
    TEMP_FAILURE_RETRY(flock(fd, LOCK_SH));
    return file_exists(path);
}

int fd_from_bytes(Bytes bytes)
{
    AUTO_CLOSE int fd = memfd_create("syclink", MFD_CLOEXEC);
    if (fd < 0 || !fd_write_all(fd, bytes) || lseek(fd, 0, SEEK_SET) != 0)
        return -1;
    return fd_take(&fd);
}

bool file_read(const char *path, Arena *arena, size_t limit, Bytes *bytes)
{
    AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC);
    return fd >= 0 && fd_read_all(fd, arena, limit, bytes);
}

bool file_write(const char *path, Bytes bytes)
{
    AUTO_CLOSE int fd = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
    if (fd < 0 || !fd_write_all(fd, bytes))
        return false;
    return close(fd_take(&fd)) == 0;
}

bool file_exists(const char *path)
{
    return access(path, F_OK) == 0;
}

bool file_is_executable(const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 && S_ISREG(status.st_mode) && access(path, X_OK) == 0;
}

bool file_map(const char *path, Bytes *bytes)
{
    AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC);
    struct stat status;
    if (fd < 0 || fstat(fd, &status) != 0)
        return false;
    size_t size = (size_t)status.st_size;
    const char *data = "";
    if (size)
        data = mmap(NULL, size, PROT_READ, MAP_PRIVATE, fd, 0);
    if (data == MAP_FAILED)
        return false;
    *bytes = (Bytes){ data, size };
    return true;
}

void file_unmap(Bytes *bytes)
{
    if (bytes->size)
        munmap((void *)bytes->data, bytes->size);
    *bytes = (Bytes){ 0 };
}

bool directory_create_all(const char *path, mode_t mode)
{
    if (mkdir(path, mode) == 0 || errno == EEXIST)
        return true;
    if (errno != ENOENT)
        return false;
    LOCAL_ARENA(arena);
    const char *parent = path_directory(arena, path);
    if (text_equal(parent, path) || !directory_create_all(parent, mode))
        return false;
    return mkdir(path, mode) == 0 || errno == EEXIST;
}

Strings directory_list(Arena *arena, const char *path)
{
    Strings names = { 0 };
    DIR *directory = opendir(path);
    if (!directory)
        return names;
    for (struct dirent *entry = readdir(directory); entry; entry = readdir(directory))
        if (!text_equal(entry->d_name, ".") && !text_equal(entry->d_name, ".."))
            vec_push(arena, &names, text_copy(arena, entry->d_name));
    closedir(directory);
    strings_sort(&names);
    return names;
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *walk)
{
    (void)status, (void)walk;
    (void)unlinkat(AT_FDCWD, path, type == FTW_DP ? AT_REMOVEDIR : 0);
    return 0;
}

void tree_remove(const char *path)
{
    nftw(path, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
}

const char *path_base(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

const char *path_directory(Arena *arena, const char *path)
{
    const char *slash = strrchr(path, '/');
    if (!slash)
        return ".";
    return slash == path ? "/" : arena_copy(arena, path, (size_t)(slash - path));
}

const char *path_extension(const char *path)
{
    const char *dot = strrchr(path_base(path), '.');
    return dot ? dot : "";
}

const char *path_without_extension(Arena *arena, const char *path)
{
    return arena_copy(arena, path, strlen(path) - strlen(path_extension(path)));
}

const char *path_below(const char *path, const char *directory)
{
    const char *rest = directory && *directory ? text_after(path, directory) : NULL;
    return rest && rest[0] == '/' && rest[1] && rest[1] != '/' ? rest + 1 : NULL;
}

bool path_is_shared_library(const char *path)
{
    return text_ends_with(path, ".so") || strstr(path_base(path), ".so.");
}

const char *path_join(Arena *arena, const char *directory, const char *path)
{
    if (path[0] == '/' || !directory[0])
        return path;
    Buffer joined = { .arena = arena };
    buffer_add_text(&joined, directory);
    if (!text_ends_with(directory, "/"))
        buffer_add_char(&joined, '/');
    buffer_add_text(&joined, path);
    return buffer_text(&joined);
}

const char *path_real(Arena *arena, const char *path)
{
    char real[PATH_MAX];
    return realpath(path, real) ? text_copy(arena, real) : NULL;
}

Strings path_list(Arena *arena, const char *value, const char *cwd)
{
    Strings directories = { 0 };
    for (const char *entry = value && *value ? value : NULL; entry;) {
        size_t size = strcspn(entry, ":");
        vec_push(arena, &directories, path_join(arena, cwd, arena_copy(arena, entry, size)));
        entry = entry[size] ? entry + size + 1 : NULL;
    }
    return directories;
}
