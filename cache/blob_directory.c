#include "cache/blob_directory.h"

#include "base/files.h"
#include "base/system_calls.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

BlobName blob_directory_name(const Digest *digest, bool is_packed)
{
    BlobName name;
    DigestHex hex = digest_hex(digest);
    snprintf(name.text, sizeof name.text, "blobs/%.2s/%s%s", hex.text, hex.text,
             is_packed ? PACKED_SUFFIX : "");
    return name;
}

static int open_form(int directory, const Digest *digest, bool is_packed)
{
    return openat(directory, blob_directory_name(digest, is_packed).text,
                  O_RDONLY | O_NONBLOCK | O_CLOEXEC);
}

static void remove_form(int directory, const Digest *digest, bool is_packed)
{
    unlinkat(directory, blob_directory_name(digest, is_packed).text, 0);
}

static bool is_same_file(int fd, const char *path)
{
    struct stat opened, named;
    return fstat(fd, &opened) == 0 && stat(path, &named) == 0 && opened.st_dev == named.st_dev
        && opened.st_ino == named.st_ino;
}

static bool is_in_place(int directory, const Digest *digest, const char *path)
{
    AUTO_CLOSE int present = open_form(directory, digest, false);
    if (present < 0)
        return false;
    /* A blob that came from the store was checked on its way out. */
    if (is_same_file(present, path))
        return true;
    BlobId found;
    return digest_of_file(digest->algorithm, present, -1, &found)
        && digest_equal(&found.digest, digest);
}

/* Removing another blob may take the empty directory away between our two steps. */
static bool move_in(int directory, const char *path, const char *name)
{
    LOCAL_ARENA(arena);
    for (int attempt = 0; attempt < 4; attempt++) {
        if (renameat(AT_FDCWD, path, directory, name) == 0)
            return true;
        mkdirat(directory, "blobs", 0700);
        mkdirat(directory, path_directory(arena, name), 0700);
    }
    return false;
}

static bool add_plain(int directory, const Digest *digest, const char *path)
{
    BlobName name = blob_directory_name(digest, false);
    if (linkat(AT_FDCWD, path, directory, name.text, 0) == 0)
        return true;
    if (is_in_place(directory, digest, path))
        return true;
    /* Its directory is new, the name is taken by a damaged file, or there are no hard links
     * here. */
    LOCAL_ARENA(arena);
    const char *spare = text_format(arena, "%s.%d", path, system_gettid());
    bool ok = file_link_or_copy(path, spare) && move_in(directory, spare, name.text);
    unlink(spare);
    return ok;
}

bool blob_directory_add(int directory, const Digest *digest, const char *path)
{
    if (!add_plain(directory, digest, path))
        return false;
    remove_form(directory, digest, true);
    return true;
}

bool blob_directory_add_packed(int directory, const Digest *digest, const char *path)
{
    if (!move_in(directory, path, blob_directory_name(digest, true).text))
        return false;
    remove_form(directory, digest, false);
    return true;
}

int blob_directory_open(int directory, const Digest *digest, bool *is_packed)
{
    /* The third look is for a blob that was unpacked between the first two. */
    for (int look = 1; look <= 3; look++) {
        *is_packed = look == 2;
        int fd = open_form(directory, digest, *is_packed);
        if (fd >= 0 || errno != ENOENT)
            return fd;
    }
    return -1;
}

void blob_directory_remove(int directory, const Digest *digest)
{
    LOCAL_ARENA(arena);
    remove_form(directory, digest, false);
    remove_form(directory, digest, true);
    unlinkat(directory, path_directory(arena, blob_directory_name(digest, false).text),
             AT_REMOVEDIR);
}
