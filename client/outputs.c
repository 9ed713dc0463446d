#include "client/outputs.h"

#include "base/clock.h"
#include "base/files.h"
#include "client/cleanup.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

/* Renaming over /dev/null or /dev/stdout would replace it. */
static bool is_written_in_place(const char *path)
{
    struct stat status;
    return text_equal(path, "-") || text_equal(path, "/dev/stdout")
        || text_starts_with(path, "/dev/fd/")
        || (stat(path, &status) == 0 && !S_ISREG(status.st_mode));
}

static bool fail_write(const char *path, Error *err)
{
    return fail_errno(err, ERR_INPUT, "cannot write %s", path);
}

static bool write_temporary(Arena *arena, int source, const char *path, uint32_t flags, Error *err)
{
    if (flags & WRITE_CREATE_FOLDERS)
        directory_create_all(path_directory(arena, path), 0700);
    /* A paused job has made an empty file to hold the name. */
    unlink(path);
    /* What only a linker will read need not be a copy. */
    bool ok;
    if (flags & WRITE_OWN_COPY)
        ok = fd_copy_to_new_file(source, path);
    else
        ok = fd_link_or_copy(source, path);
    if (!ok)
        return fail_errno(err, ERR_SYSTEM, "cannot write %s", path);
    return true;
}

bool outputs_stage(Outputs *outputs, Frame *write_message, Error *err)
{
    Arena *arena = outputs->arena;
    Reader in = frame_reader(write_message);
    Output output = { .path = text_copy(arena, get_text(&in)), .source = -1 };
    off_t size = (off_t)get_u64(&in);
    uint32_t flags = get_u32(&in);
    if (in.failed || write_message->fd_count != 1)
        return fail(err, ERR_SYSTEM, "the daemon sent a malformed output");
    if (flags & WRITE_TEMPORARY)
        return write_temporary(arena, write_message->fds[0], output.path, flags, err);
    if (is_written_in_place(output.path)) {
        output.source = fd_take(&write_message->fds[0]);
        vec_push(arena, &outputs->staged, output);
        return true;
    }
    const char *folder = path_directory(arena, output.path);
    if (flags & WRITE_CREATE_FOLDERS)
        directory_create_all(folder, 0777);
    output.temporary = text_format(arena, "%s/.syclink-%d-%llx", folder, getpid(),
                                   (unsigned long long)monotonic_ns());
    cleanup_add(output.temporary);
    vec_push(arena, &outputs->staged, output);
    AUTO_CLOSE int fd = open(output.temporary, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    if (fd < 0)
        return fail_write(output.path, err);
    /* With its blocks already allocated, ext4 does not write the file out during the rename. */
    fallocate(fd, FALLOC_FL_KEEP_SIZE, 0, size);
    if (!fd_copy(write_message->fds[0], fd))
        return fail_write(output.path, err);
    if (lseek(fd, 0, SEEK_CUR) != size)
        return fail(err, ERR_SYSTEM, "the daemon's copy of %s changed size", output.path);
    if (close(fd_take(&fd)) != 0)
        return fail_write(output.path, err);
    return true;
}

static bool commit(const Output *output)
{
    if (output->temporary)
        return rename(output->temporary, output->path) == 0;
    if (text_equal(output->path, "-") || text_equal(output->path, "/dev/stdout"))
        return fd_copy(output->source, STDOUT_FILENO);
    AUTO_CLOSE int fd = open(output->path, O_WRONLY | O_TRUNC | O_CLOEXEC);
    return fd >= 0 && fd_copy(output->source, fd);
}

bool outputs_commit(Outputs *outputs, Error *err)
{
    vec_each (output, &outputs->staged) {
        if (!commit(output))
            return fail_write(output->path, err);
        output->temporary = NULL;
    }
    return true;
}

void outputs_discard(Outputs *outputs)
{
    vec_each (output, &outputs->staged) {
        if (output->temporary)
            unlink(output->temporary);
        fd_close(&output->source);
    }
    outputs->staged.count = 0;
}

void outputs_remove(const Strings *paths)
{
    vec_each (path, paths)
        if (!is_written_in_place(*path) && access(*path, W_OK) == 0)
            unlink(*path);
}
