/* What kind of file system a file is on, and which mounted instance of it. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/statfs.h>

typedef enum {
    FILE_SYSTEM_UNKNOWN, /* also FUSE, where any program may answer */
    FILE_SYSTEM_DISK,    /* local, and its times are this kernel's */
    FILE_SYSTEM_MEMORY,  /* tmpfs, where a write through mmap may never move the times */
    FILE_SYSTEM_IMAGE,   /* a format that cannot be written, such as squashfs */
    FILE_SYSTEM_OVERLAY,
    FILE_SYSTEM_NFS,
} FileSystemKind;

FileSystemKind file_system_kind(const struct statfs *status);
FileSystemKind file_system_kind_of(int fd);

/* A number for the superblock that holds the open file, or 0 if none can be had. Unlike a device
 * number, it is never given to another file system while this process lives. For the daemon alone,
 * since it takes one of the user's inotify instances. Any thread. */
uint64_t file_system_instance(int fd);
