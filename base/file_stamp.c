#include "base/file_stamp.h"

#include "base/clock.h"

#include <string.h>

/* Two seconds is the coarsest clock among common file systems. */
#define FRESH_NS (2 * NS_PER_SECOND)

FileStamp file_stamp_of(const struct stat *status)
{
    return (FileStamp){ status->st_dev, status->st_ino, (uint64_t)status->st_size,
                        timespec_ns(status->st_mtim), timespec_ns(status->st_ctim) };
}

FileStamp file_stamp_at(const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 ? file_stamp_of(&status) : (FileStamp){ 0 };
}

bool file_stamp_equal(const FileStamp *a, const FileStamp *b)
{
    return memcmp(a, b, sizeof *a) == 0;
}

bool file_stamp_is_fresh(const FileStamp *stamp)
{
    return stamp->changed_ns > wall_ns() - FRESH_NS;
}
