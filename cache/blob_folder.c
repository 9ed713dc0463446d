#include "cache/blob_folder.h"

#include "base/files.h"
#include "base/system_calls.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

BlobName blob_folder_name(const Digest *digest)
{
    BlobName name;
    DigestHex hex = digest_hex(digest);
    snprintf(name.text, sizeof name.text, "blobs/%.2s/%s", hex.text, hex.text);
    return name;
}

static bool is_same_file(int fd, const char *path)
{
    struct stat opened, named;
    return fstat(fd, &opened) == 0 && stat(path, &named) == 0 && opened.st_dev == named.st_dev
        && opened.st_ino == named.st_ino;
}

bool blob_folder_add(int folder, const Digest *digest, const char *path)
{
    BlobName name = blob_folder_name(digest);
    if (linkat(AT_FDCWD, path, folder, name.text, 0) == 0)
        return true;
    LOCAL_ARENA(arena);
    if (errno == ENOENT) {
        mkdirat(folder, "blobs", 0700);
        mkdirat(folder, path_directory(arena, name.text), 0700);
        if (linkat(AT_FDCWD, path, folder, name.text, 0) == 0)
            return true;
    }
    AUTO_CLOSE int present = blob_folder_open(folder, digest);
    /* A blob that came from the store was checked on its way out. */
    if (present >= 0 && is_same_file(present, path))
        return true;
    BlobId found;
    if (present >= 0 && digest_of_file(digest->algorithm, present, -1, &found)
        && digest_equal(&found.digest, digest))
        return true;
    /* The name is taken by a damaged file, or this file system has no hard links. */
    const char *spare = text_format(arena, "%s.%d", path, system_gettid());
    bool ok = file_link_or_copy(path, spare) && renameat(AT_FDCWD, spare, folder, name.text) == 0;
    unlink(spare);
    return ok;
}

int blob_folder_open(int folder, const Digest *digest)
{
    return openat(folder, blob_folder_name(digest).text, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
}

void blob_folder_remove(int folder, const Digest *digest)
{
    unlinkat(folder, blob_folder_name(digest).text, 0);
}
