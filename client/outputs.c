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

static bool write_temporary(Arena *arena, int source, const WriteOrder *order, Error *err)
{
    const char *path = order->path;
    if (order->flags & WRITE_CREATE_DIRECTORIES)
        directory_create_all(path_directory(arena, path), 0700);
    /* An intercepted job has made an empty file to hold the name. */
    unlink(path);
    /* What only a linker will read need not be a copy. */
    bool ok = order->flags & WRITE_OWN_COPY ? fd_copy_to_new_file(source, path)
                                            : fd_link_or_copy(source, path);
    return ok || fail_errno(err, ERR_SYSTEM, "cannot write %s", path);
}

static Output *unfinished_output(Outputs *outputs)
{
    if (!outputs->staged.count)
        return NULL;
    Output *last = &outputs->staged.items[outputs->staged.count - 1];
    return last->awaits_parts ? last : NULL;
}

/* Returns the descriptor, or -1. */
static int open_temporary(Arena *arena, Output *output, uint32_t flags)
{
    const char *directory = path_directory(arena, output->path);
    if (flags & WRITE_CREATE_DIRECTORIES)
        directory_create_all(directory, 0777);
    output->temporary = text_format(arena, "%s/.syclink-%d-%llx", directory, getpid(),
                                    (unsigned long long)monotonic_ns());
    cleanup_add(output->temporary);
    return open(output->temporary, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
}

static bool append(Output *output, int part, const WriteOrder *order, Error *err)
{
    output->awaits_parts = order->flags & WRITE_MORE_FOLLOWS;
    off_t start = lseek(output->content, 0, SEEK_CUR), size = (off_t)order->size;
    /* With its blocks already allocated, ext4 does not write the file out during the rename. */
    fallocate(output->content, FALLOC_FL_KEEP_SIZE, start, size);
    if (!fd_copy(part, output->content))
        return fail_write(output->path, err);
    if (lseek(output->content, 0, SEEK_CUR) != start + size)
        return fail(err, ERR_SYSTEM, "the daemon's copy of %s changed size", output->path);
    if (output->temporary && !output->awaits_parts && close(fd_take(&output->content)) != 0)
        return fail_write(output->path, err);
    return true;
}

static void discard(Output *output)
{
    if (output->temporary)
        unlink(output->temporary);
    if (output->temporary && output->removes_older)
        unlink(output->path);
    fd_close(&output->content);
}

static bool begin_output(Outputs *outputs, int *part, const WriteOrder *order, Error *err)
{
    const char *path = order->path;
    /* The daemon has met a damaged part, and started the request again. */
    if (unfinished_output(outputs))
        discard(&outputs->staged.items[--outputs->staged.count]);
    vec_push(
        outputs->arena, &outputs->staged,
        (Output){ .path = path, .content = -1, .removes_older = order->flags & WRITE_OR_REMOVE });
    Output *output = &outputs->staged.items[outputs->staged.count - 1];
    if (!is_written_in_place(path)) {
        output->content = open_temporary(outputs->arena, output, order->flags);
    } else if (order->flags & WRITE_MORE_FOLLOWS) {
        output->content = fd_from_bytes(bytes_of(""));
    } else {
        output->content = fd_take(part);
        return true;
    }
    if (output->content < 0)
        return fail_write(path, err);
    return append(output, *part, order, err);
}

static bool commit(const Output *output)
{
    if (output->temporary)
        return rename(output->temporary, output->path) == 0;
    if (text_equal(output->path, "-") || text_equal(output->path, "/dev/stdout"))
        return fd_copy(output->content, STDOUT_FILENO);
    AUTO_CLOSE int fd = open(output->path, O_WRONLY | O_TRUNC | O_CLOEXEC);
    return fd >= 0 && fd_copy(output->content, fd);
}

static bool commit_last(Outputs *outputs, Error *err)
{
    Output *output = &outputs->staged.items[outputs->staged.count - 1];
    if (!commit(output))
        return fail_write(output->path, err);
    fd_close(&output->content);
    outputs->staged.count--;
    return true;
}

bool outputs_stage(Outputs *outputs, Frame *write_message, Error *err)
{
    const WriteOrder *order =
        message_unpack(write_message, outputs->arena, &write_order__descriptor, err);
    Output *unfinished = unfinished_output(outputs);
    if (!order || write_message->fd_count != 1 || ((order->flags & WRITE_CONTINUES) && !unfinished))
        return fail(err, ERR_SYSTEM, "the daemon sent a malformed output");
    int *part = &write_message->fds[0];
    if (order->flags & WRITE_TEMPORARY)
        return write_temporary(outputs->arena, *part, order, err);
    if (order->flags & WRITE_CONTINUES)
        return append(unfinished, *part, order, err);
    if (!begin_output(outputs, part, order, err))
        return false;
    return !(order->flags & WRITE_EVEN_ON_FAILURE) || commit_last(outputs, err);
}

bool outputs_commit(Outputs *outputs, Error *err)
{
    if (unfinished_output(outputs))
        return fail(err, ERR_SYSTEM, "the daemon sent only a part of an output");
    vec_each (output, &outputs->staged) {
        if (!commit(output))
            return fail_write(output->path, err);
        output->temporary = NULL;
    }
    return true;
}

void outputs_discard(Outputs *outputs)
{
    vec_each (output, &outputs->staged)
        discard(output);
    outputs->staged.count = 0;
}

void outputs_remove(const Strings *paths)
{
    vec_each (path, paths)
        if (!is_written_in_place(*path) && access(*path, W_OK) == 0)
            unlink(*path);
}
