#include "cache/blob_folder.h"

#include "base/files.h"
#include "base/system_calls.h"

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

static bool is_in_place(int folder, const Digest *digest, const char *path)
{
    AUTO_CLOSE int present = blob_folder_open(folder, digest);
    if (present < 0)
        return false;
    /* A blob that came from the store was checked on its way out. */
    if (is_same_file(present, path))
        return true;
    BlobId found;
    return digest_of_file(digest->algorithm, present, -1, &found)
        && digest_equal(&found.digest, digest);
}

/* Removing another blob may take the empty folder away between our two steps. */
static bool move_in(int folder, const char *path, const char *name)
{
    LOCAL_ARENA(arena);
    for (int attempt = 0; attempt < 4; attempt++) {
        if (renameat(AT_FDCWD, path, folder, name) == 0)
            return true;
        mkdirat(folder, "blobs", 0700);
        mkdirat(folder, path_directory(arena, name), 0700);
    }
    return false;
}

bool blob_folder_add(int folder, const Digest *digest, const char *path)
{
    BlobName name = blob_folder_name(digest);
    if (linkat(AT_FDCWD, path, folder, name.text, 0) == 0)
        return true;
    if (is_in_place(folder, digest, path))
        return true;
    /* Its folder is new, the name is taken by a damaged file, or there are no hard links here. */
    LOCAL_ARENA(arena);
    const char *spare = text_format(arena, "%s.%d", path, system_gettid());
    bool ok = file_link_or_copy(path, spare) && move_in(folder, spare, name.text);
    unlink(spare);
    return ok;
}

int blob_folder_open(int folder, const Digest *digest)
{
    return openat(folder, blob_folder_name(digest).text, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
}

void blob_folder_remove(int folder, const Digest *digest)
{
    LOCAL_ARENA(arena);
    BlobName name = blob_folder_name(digest);
    unlinkat(folder, name.text, 0);
    unlinkat(folder, path_directory(arena, name.text), AT_REMOVEDIR);
}
