#include "daemon/cluster/job_archive.h"

#include "base/files.h"

#include <errno.h>
#include <unistd.h>

Bytes cluster_job_encode(const ClusterJob *job, Arena *arena)
{
    Buffer out = { .arena = arena };
    put_text(&out, job->tool_name);
    put_text(&out, job->tool_path);
    put_text(&out, job->label);
    put_digest(&out, &job->identity);
    put_digest(&out, &job->key);
    put_strings(&out, &job->env);
    put_strings(&out, &job->args);
    put_text(&out, job->required_output);
    put_u32(&out, job->depends_on_host_cpu);
    put_u32(&out, job->timeout_seconds);
    put_strings(&out, &job->outputs);
    put_text(&out, job->ignored_variables);
    put_text(&out, job->ignored_paths);
    put_text(&out, job->kind_name);
    return buffer_bytes(&out);
}

bool cluster_job_decode(Bytes encoded, Arena *arena, ClusterJob *job)
{
    Reader in = { .rest = encoded };
    job->tool_name = get_text(&in);
    job->tool_path = get_text(&in);
    job->label = get_text(&in);
    job->identity = get_digest(&in);
    job->key = get_digest(&in);
    job->env = get_strings(&in, arena);
    job->args = get_strings(&in, arena);
    job->required_output = get_text(&in);
    job->depends_on_host_cpu = get_u32(&in);
    job->timeout_seconds = get_u32(&in);
    job->outputs = get_strings(&in, arena);
    job->ignored_variables = get_text(&in);
    job->ignored_paths = get_text(&in);
    job->kind_name = get_text(&in);
    return !in.failed;
}

Bytes cluster_result_encode(const ClusterResult *result, Arena *arena)
{
    Buffer out = { .arena = arena };
    put_text(&out, result->failure);
    put_bytes(&out, result->transcript);
    put_u64(&out, result->cost_us);
    put_u64(&out, result->peak_memory);
    put_discovered_inputs(&out, &result->discovered);
    return buffer_bytes(&out);
}

bool cluster_result_decode(Bytes encoded, ClusterResult *result)
{
    Reader in = { .rest = encoded };
    result->failure = get_text(&in);
    result->transcript = get_bytes(&in);
    result->cost_us = get_u64(&in);
    result->peak_memory = get_u64(&in);
    result->discovered = get_discovered_inputs(&in);
    return !in.failed;
}

#define ARCHIVE_SIGNATURE "SYLP"
enum { ARCHIVE_VERSION = 1, PREFIX_SIZE = 12, HEADER_LIMIT = 128 << 20 };

bool job_archive_write(Session *session, const JobArchive *archive, int fd, Error *err)
{
    LOCAL_ARENA(arena);
    Buffer header = { .arena = arena }, prefix = { .arena = arena };
    put_bytes(&header, archive->metadata);
    put_u32(&header, (uint32_t)archive->files.count);
    vec_each (file, &archive->files) {
        put_text(&header, file->name);
        put_digest(&header, &file->blob->id.digest);
        put_u64(&header, file->blob->id.size);
    }
    Digest checksum = digest_of(DIGEST_XXH3, buffer_bytes(&header));
    put_digest(&header, &checksum);
    buffer_add_text(&prefix, ARCHIVE_SIGNATURE);
    put_u32(&prefix, ARCHIVE_VERSION);
    put_u32(&prefix, (uint32_t)header.size);
    bool ok = fd_write_all(fd, buffer_bytes(&prefix)) && fd_write_all(fd, buffer_bytes(&header));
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

static bool read_header(Arena *arena, int fd, Reader *header, Error *err)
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
    *header = (Reader){ .rest = { data, size } };
    return read_exactly(fd, data, size, err);
}

bool job_archive_read(Session *session, int fd, JobArchive *archive, Error *err)
{
    Arena *arena = session->arena;
    Reader in;
    if (!read_header(arena, fd, &in, err))
        return false;
    Bytes header = in.rest;
    *archive = (JobArchive){ .metadata = get_bytes(&in) };
    VEC(BlobId) ids = { 0 };
    for (size_t count = get_count(&in, ENCODED_TEXT_MIN); count; count--) {
        const char *name = get_text(&in);
        BlobId id = { .digest = get_digest(&in) };
        id.size = get_u64(&in);
        in.failed |= strchr(name, '/') != NULL;
        vec_push(arena, &archive->files, (NamedBlob){ .name = name });
        vec_push(arena, &ids, id);
    }
    Digest actual = digest_of(DIGEST_XXH3, (Bytes){ header.data, header.size - in.rest.size });
    Digest checksum = get_digest(&in);
    if (in.failed || !digest_equal(&checksum, &actual))
        return fail(err, ERR_SYSTEM, "the stream is damaged");
    for (size_t i = 0; i < ids.count; i++)
        if (!read_file(session, fd, &ids.items[i], &archive->files.items[i].blob, err))
            return false;
    return true;
}
