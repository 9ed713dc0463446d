/* Files, directories and paths. Functions without an Error leave the cause in errno. */
#pragma once

#include "base/text.h"

#include <sys/types.h>

/* Closes *fd if it is open, and sets it to -1. Keeps errno. */
void fd_close(int *fd);
#define AUTO_CLOSE __attribute__((cleanup(fd_close)))
/* Moves a descriptor out of an AUTO_CLOSE variable. */
int fd_take(int *fd);

bool fd_write_all(int fd, Bytes bytes);
/* Reads from the current position to the end; EFBIG past `limit`. The data has a NUL after it. */
bool fd_read_all(int fd, Arena *arena, size_t limit, Bytes *bytes);
/* Appends all of the regular file `from` to `to`, in the kernel where it can. */
bool fd_copy(int from, int to);
/* Creates `path`, as a private file. */
bool fd_copy_to_new_file(int from, const char *path);
/* Makes `path` a hard link to the open file, or else a private copy of it. */
bool fd_link_or_copy(int from, const char *path);
/* Takes a shared flock on a new file or directory, which tells another process that it is in use.
 * False if that process has removed it first. */
bool fd_mark_in_use(int fd, const char *path);
/* A file with no name that holds `bytes`, or -1. */
int fd_from_bytes(Bytes bytes);

bool file_read(const char *path, Arena *arena, size_t limit, Bytes *bytes);
/* Creates or replaces a private file. */
bool file_write(const char *path, Bytes bytes);
bool file_link_or_copy(const char *from, const char *to);
bool file_exists(const char *path);
bool file_is_executable(const char *path);

/* Only for files that nobody else can shrink: a read past the end would raise SIGBUS. */
bool file_map(const char *path, Bytes *bytes);
void file_unmap(Bytes *bytes);
#define AUTO_UNMAP __attribute__((cleanup(file_unmap)))

bool directory_create_all(const char *path, mode_t mode);
/* Sorted names; none when the directory cannot be read. */
Strings directory_list(Arena *arena, const char *path);
/* Removes a file or a tree as far as it can, without following links. */
void tree_remove(const char *path);

const char *path_base(const char *path);
const char *path_directory(Arena *arena, const char *path);
/* With its dot; "" when there is none. */
const char *path_extension(const char *path);
const char *path_without_extension(Arena *arena, const char *path);
/* What follows "DIRECTORY/", or NULL. */
const char *path_below(const char *path, const char *directory);
bool path_is_shared_library(const char *path);
/* `path` itself when it is absolute. */
const char *path_join(Arena *arena, const char *directory, const char *path);
/* With links resolved, or NULL. */
const char *path_real(Arena *arena, const char *path);
/* The directories of a PATH-like value, made absolute; an empty entry means `cwd`. */
Strings path_list(Arena *arena, const char *value, const char *cwd);
