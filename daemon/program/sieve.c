/* An object with device code has the name of its section somewhere in it, and one that calls the
 * SYCL runtime has the name of that namespace. So each member is read once to look for such a name,
 * and once more to be hashed and then either copied or dropped. The client can change the file at
 * any time, so only the second reading counts: it must find nothing in what it drops, and all of it
 * together must give the file's digest. */
#include "daemon/program/sieve.h"

#include "base/files.h"
#include "daemon/program/kernel_bundles.h"
#include "daemon/program/objects.h"
#include "daemon/request/client_open.h"

#include <unistd.h>

/* A name may lie across two blocks, so each is searched with the end of the one before. */
enum { BLOCK_SIZE = 128 * 1024, OVERLAP = 32 };

typedef struct {
    Session *session;
    const Blob *file;
    int from, to;
    uint64_t offset; /* all before it is hashed */
    Hasher *hasher;
} Sieve;

typedef enum { ONLY_LOOK, HASH_AND_DROP, HASH_AND_COPY } Reading;

static bool fail_changed(const Sieve *sieve, Error *err)
{
    return fail(err, ERR_STALE, "%s changed during the link", sieve->file->client_path);
}

static bool read_at(const Sieve *sieve, uint64_t offset, void *data, size_t size, Error *err)
{
    if (pread(sieve->from, data, size, (off_t)offset) != (ssize_t)size)
        return fail_changed(sieve, err);
    return true;
}

static bool write_out(const Sieve *sieve, Bytes bytes, Error *err)
{
    if (!fd_write_all(sieve->to, bytes))
        return fail_errno(err, ERR_SYSTEM, "cannot copy %s", sieve->file->client_path);
    return true;
}

static bool has_sycl_name(Bytes bytes)
{
    return memmem(bytes.data, bytes.size, BUNDLE_SECTION_PREFIX, strlen(BUNDLE_SECTION_PREFIX))
        || memmem(bytes.data, bytes.size, CONTAINER_SECTION, strlen(CONTAINER_SECTION))
        || memmem(bytes.data, bytes.size, MANGLED_SYCL, strlen(MANGLED_SYCL));
}

static bool read_member(Sieve *sieve, uint64_t size, Reading reading, bool *is_host_object,
                        Error *err)
{
    char window[OVERLAP + BLOCK_SIZE];
    memset(window, 0, OVERLAP);
    *is_host_object = false;
    for (uint64_t done = 0; done < size; done += BLOCK_SIZE) {
        Bytes block = { window + OVERLAP, size - done < BLOCK_SIZE ? size - done : BLOCK_SIZE };
        if (!read_at(sieve, sieve->offset + done, window + OVERLAP, block.size, err))
            return false;
        if (done == 0)
            *is_host_object = bytes_start_with(block, ELF_MAGIC);
        if (*is_host_object && has_sycl_name((Bytes){ window, OVERLAP + block.size }))
            *is_host_object = false;
        if (reading != ONLY_LOOK)
            hasher_add(sieve->hasher, block);
        if (reading == HASH_AND_COPY && !write_out(sieve, block, err))
            return false;
        memmove(window, window + block.size, OVERLAP);
    }
    if (reading != ONLY_LOOK)
        sieve->offset += size;
    return true;
}

static bool sift_member(Sieve *sieve, Bytes header, uint64_t size, Error *err)
{
    bool is_host_object;
    if (!read_member(sieve, size, ONLY_LOOK, &is_host_object, err))
        return false;
    if (!is_host_object)
        return write_out(sieve, header, err)
            && read_member(sieve, size, HASH_AND_COPY, &is_host_object, err);
    if (!read_member(sieve, size, HASH_AND_DROP, &is_host_object, err))
        return false;
    return is_host_object || fail_changed(sieve, err);
}

static void take(Sieve *sieve, Bytes read)
{
    hasher_add(sieve->hasher, read);
    sieve->offset += read.size;
}

/* From a damaged header on, all is copied, for the archive's reader to report. */
static bool sift_archive(Sieve *sieve, Error *err)
{
    uint64_t end = sieve->file->id.size;
    struct ar_hdr header;
    Bytes header_bytes = { (const char *)&header, sizeof header };
    while (end - sieve->offset >= sizeof header) {
        if (!read_at(sieve, sieve->offset, &header, sizeof header, err))
            return false;
        size_t size;
        if (!archive_member_size(&header, &size) || size >= end
            || size + size % 2 > end - sieve->offset - sizeof header)
            break;
        take(sieve, header_bytes);
        if (!sift_member(sieve, header_bytes, size + size % 2, err))
            return false;
    }
    bool ignored;
    return read_member(sieve, end - sieve->offset, HASH_AND_COPY, &ignored, err);
}

static bool sift_file(Sieve *sieve, Error *err)
{
    char head[SARMAG];
    Bytes magic = bytes_of(ARCHIVE_MAGIC);
    if (!read_at(sieve, 0, head, sizeof head, err))
        return false;
    if (bytes_equal((Bytes){ head, sizeof head }, magic)) {
        take(sieve, magic);
        return write_out(sieve, magic, err) && sift_archive(sieve, err);
    }
    if (!sift_member(sieve, bytes_of(""), sieve->file->id.size, err))
        return false;
    bool is_empty = lseek(sieve->to, 0, SEEK_CUR) == 0;
    return !is_empty || write_out(sieve, magic, err);
}

static bool sift_and_check(void *context, size_t index, int fd, int error, Error *err)
{
    (void)index;
    Sieve *sieve = context;
    struct stat status;
    if (error || client_file_status(fd, &status))
        return fail_changed(sieve, err);
    sieve->from = fd;
    sieve->hasher = hasher_create(sieve->session->algorithm);
    bool ok = sift_file(sieve, err);
    Digest found = hasher_end(sieve->hasher);
    if (ok && !digest_equal(&found, &sieve->file->id.digest))
        return fail_changed(sieve, err);
    return ok;
}

bool sieve_host_objects(Session *session, Blob *file, const char **copy, Error *err)
{
    AUTO_CLOSE int to = -1;
    if (!scratch_file(&session->scratch, session->arena, copy, &to, err))
        return false;
    Sieve sieve = { .session = session, .file = file, .to = to };
    /* A careful attempt has its own copy already. */
    if (session->careful) {
        AUTO_CLOSE int from = -1;
        return blob_open(session, file, &from, err) && sift_and_check(&sieve, 0, from, 0, err);
    }
    Strings paths = strings_of(session->arena, file->client_path);
    return client_files_visit(session, &paths, sift_and_check, &sieve, err);
}
