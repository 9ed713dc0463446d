#include "daemon/cluster/job_archive.h"

#include "base/files.h"

#include <errno.h>
#include <unistd.h>

/* The prefix has the signature, the version, and the header's size and checksum. */
#define ARCHIVE_SIGNATURE "SYLP"
enum { ARCHIVE_VERSION = 2, CHECKSUM_SIZE = 16, PREFIX_SIZE = 12 + CHECKSUM_SIZE };
enum { HEADER_LIMIT = 128 << 20 };

static Bytes pack_header(const JobArchive *archive, Arena *arena)
{
    VEC(JobFile) files = { 0 };
    vec_each (file, &archive->files) {
        const BlobId *id = &file->blob->id;
        vec_push(arena, &files,
                 (JobFile){ PROTOBUF_BASE(job_file), .name = file->name,
                            .digest = protobuf_from_bytes(digest_bytes(&id->digest)),
                            .size = id->size });
    }
    JobHeader header = { PROTOBUF_BASE(job_header), .job = archive->job, .result = archive->result,
                         PROTOBUF_MESSAGES(arena, files, files) };
    return protobuf_pack(arena, &header.base);
}

bool job_archive_write(Session *session, const JobArchive *archive, int fd, Error *err)
{
    LOCAL_ARENA(arena);
    Bytes header = pack_header(archive, arena);
    Digest checksum = digest_of(DIGEST_XXH3, header);
    Buffer prefix = { .arena = arena };
    buffer_add_text(&prefix, ARCHIVE_SIGNATURE);
    put_u32(&prefix, ARCHIVE_VERSION);
    put_u32(&prefix, (uint32_t)header.size);
    buffer_add(&prefix, checksum.value, CHECKSUM_SIZE);
    bool ok = fd_write_all(fd, buffer_bytes(&prefix)) && fd_write_all(fd, header);
    vec_each (file, &archive->files) {
        AUTO_CLOSE int from = -1;
        if (ok && !blob_open(session, file->blob, &from, err))
            return false;
        ok = ok && fd_copy(from, fd);
    }
    return ok || fail_errno(err, ERR_SYSTEM, "cannot write a job's files");
}

static bool read_exactly(int fd, char *data, size_t size, Error *err)
{
    for (size_t done = 0; done < size;) {
        ssize_t got = TEMP_FAILURE_RETRY(read(fd, data + done, size - done));
        if (got <= 0)
            return fail(err, ERR_SYSTEM, "the stream ended early");
        done += (size_t)got;
    }
    return true;
}

static bool read_file(Session *session, int fd, const BlobId *id, Blob **blob, Error *err)
{
    const char *path;
    AUTO_CLOSE int to = -1;
    if (!scratch_file(&session->scratch, session->arena, &path, &to, err))
        return false;
    char block[64 * 1024];
    for (uint64_t left = id->size; left;) {
        size_t size = left < sizeof block ? left : sizeof block;
        if (!read_exactly(fd, block, size, err))
            return false;
        if (!fd_write_all(to, (Bytes){ block, size }))
            return fail_errno(err, ERR_SYSTEM, "cannot write %s", path);
        left -= size;
    }
    BlobId found;
    if (!digest_of_file(id->digest.algorithm, to, -1, &found))
        return fail_errno(err, ERR_SYSTEM, "cannot read %s", path);
    if (!digest_equal(&found.digest, &id->digest))
        return fail(err, ERR_SYSTEM, "a file was damaged on the way");
    *blob = blob_from_id(session, found);
    (*blob)->path = path;
    return true;
}

static bool read_header(Arena *arena, int fd, JobHeader **header, Error *err)
{
    char prefix[PREFIX_SIZE];
    Reader in = { .rest = { prefix, sizeof prefix } };
    if (!read_exactly(fd, prefix, sizeof prefix, err))
        return false;
    bool is_ours = bytes_equal(get_raw(&in, strlen(ARCHIVE_SIGNATURE)), bytes_of(ARCHIVE_SIGNATURE))
                && get_u32(&in) == ARCHIVE_VERSION;
    size_t size = get_u32(&in);
    if (!is_ours || size > HEADER_LIMIT)
        return fail(err, ERR_SYSTEM, "the stream is damaged, or from another version of syclink");
    char *data = arena_alloc(arena, 1, size);
    if (!read_exactly(fd, data, size, err))
        return false;
    Digest checksum = digest_of(DIGEST_XXH3, (Bytes){ data, size });
    *header = protobuf_unpack(arena, &job_header__descriptor, (Bytes){ data, size });
    if (!*header || memcmp(in.rest.data, checksum.value, CHECKSUM_SIZE) != 0)
        return fail(err, ERR_SYSTEM, "the stream is damaged");
    return true;
}

bool job_archive_read(Session *session, int fd, JobArchive *archive, Error *err)
{
    JobHeader *header;
    if (!read_header(session->arena, fd, &header, err))
        return false;
    *archive = (JobArchive){ .job = header->job, .result = header->result };
    for (size_t i = 0; i < header->n_files; i++) {
        const JobFile *listed = header->files[i];
        BlobId id = { .size = listed->size };
        NamedBlob file = { .name = listed->name };
        if (strchr(file.name, '/')
            || !digest_from_bytes(protobuf_bytes(listed->digest), &id.digest))
            return fail(err, ERR_SYSTEM, "the stream is damaged");
        if (!read_file(session, fd, &id, &file.blob, err))
            return false;
        vec_push(session->arena, &archive->files, file);
    }
    return true;
}
