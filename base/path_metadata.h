/* What a program learns when it looks at a path in one of the ways that the kernel offers. */
#pragma once

#include "base/file_stamp.h"
#include "base/text.h"

#include <fcntl.h>

typedef enum {
    LOOK_EXISTS,  /* access, chdir */
    LOOK_STATUS,  /* stat */
    LOOK_LINK,    /* readlink: the only look that does not follow a last link */
    LOOK_NAMES,   /* it lists a directory */
    LOOK_CONTENT, /* it opens a file for reading */
    LOOK_PROGRAM, /* it runs a file, which then knows where it really lies */
    LOOK_WRITE,   /* it creates, changes or removes something */
    LOOK_COUNT
} Look;

typedef struct {
    uint32_t mode;    /* the type and the owner's execute bit; 0 when nothing can be found there */
    FileStamp stamp;  /* of what is there */
    const char *text; /* a link's target, a directory's names or a program's real path; else "" */
    uint64_t mount_namespace; /* of the process that looked */
} PathMetadata;

/* The flags for statx. */
static inline int path_look_flags(Look look)
{
    if (look == LOOK_LINK)
        return AT_SYMLINK_NOFOLLOW;
    /* open() asks an NFS server, so the program will read what is there now. */
    return look == LOOK_CONTENT || look == LOOK_PROGRAM ? AT_STATX_FORCE_SYNC : 0;
}

PathMetadata path_examine(Arena *arena, const char *path, Look look);
/* The same, for a look that has no text. */
PathMetadata path_metadata_from_statx(const struct statx *found);
/* "" if it is no symbolic link, or cannot be read. */
const char *path_link_target(Arena *arena, const char *path);
bool path_is_regular(const char *path);
/* Whether both tell of the same thing, unchanged. */
bool path_metadata_agree(const PathMetadata *a, const PathMetadata *b);
