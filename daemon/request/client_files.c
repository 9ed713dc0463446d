#include "daemon/request/client_files.h"

#include <errno.h>

typedef struct {
    Session *session;
    ClientFile *files;
} Identification;

static bool identify(void *context, size_t index, int fd, int error, Error *err)
{
    Session *session = ((Identification *)context)->session;
    ClientFile *file = &((Identification *)context)->files[index];
    struct stat status;
    file->error = error ? error : client_file_status(fd, &status);
    if (file->error)
        return true;
    if (session->input_limit && (uint64_t)status.st_size > session->input_limit)
        return fail(err, ERR_INPUT, "%s: an input may have %s", file->path,
                    text_of_size(session->arena, session->input_limit));
    FileMetadata metadata;
    const char *copy = NULL;
    if (session->copies_inputs) {
        if (!client_file_copy(session, fd, file->path, &metadata, &copy, err))
            return false;
    } else if (!file_memo_identify(session->services->memo, session->algorithm, fd, &metadata)) {
        if (error_is_shortage(errno))
            return fail_errno(err, ERR_SYSTEM, "cannot read %s", file->path);
        file->error = errno;
        return true;
    }
    memcpy(file->head, metadata.head, sizeof file->head);
    file->blob = blob_from_id(session, metadata.id);
    file->blob->client_path = file->path;
    file->blob->path = copy;
    return true;
}

bool client_files_identify(Session *session, const Strings *paths, ClientFile **files, Error *err)
{
    *files = arena_array(session->arena, ClientFile, paths->count);
    for (size_t i = 0; i < paths->count; i++)
        (*files)[i].path = paths->items[i];
    return client_files_visit(session, paths, identify, &(Identification){ session, *files }, err);
}

bool client_file_check(const ClientFile *file, Error *err)
{
    errno = file->error;
    if (file->error == ESPIPE)
        return fail(err, ERR_INPUT, "cannot read %s: it is not a regular file", file->path);
    return file->blob || fail_errno(err, ERR_INPUT, "cannot read %s", file->path);
}

bool client_file_starts_with(const ClientFile *file, const char *magic)
{
    return file->blob && bytes_start_with((Bytes){ file->head, sizeof file->head }, magic);
}
