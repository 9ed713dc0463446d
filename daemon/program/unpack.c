/* A file is taken as an archive, of one nameless member if it is none, and each member is judged
 * by its first bytes. Each piece of device code becomes an output of the action. The metadata
 * describe the outputs in the same order, and then what was not read; unpack_result decodes
 * them. Neither holds the file's path, so a result serves any file of the same content. */
#include "daemon/program/unpack.h"

#include "base/files.h"
#include "daemon/program/kernel_bundles.h"
#include "daemon/program/objects.h"
#include "daemon/request/blob.h"
#include "daemon/request/client_paths.h"

#include <unistd.h>

/* A large input is mostly host code, which is not worth a copy.
 *
 * An object with device code has the name of its section somewhere in it, and one that calls the
 * SYCL runtime has the name of that namespace. So each member is read once to look for such a
 * name, and once more to be hashed and then either copied or dropped. The client can change the
 * file at any time, so only the second reading counts: it must find nothing in what it drops,
 * and all of it together must give the file's digest. */

/* A name may lie across two blocks, so each is searched with the end of the one before. */
enum { BLOCK_SIZE = 128 * 1024, OVERLAP = 32 };

typedef struct {
    Session *session;
    const Blob *file;
    int from, to;
    uint64_t offset; /* all before it is hashed */
    Hasher *hasher;
} HostFilter;

typedef enum { ONLY_LOOK, HASH_AND_DROP, HASH_AND_COPY } Reading;

static bool fail_changed(const HostFilter *filter, Error *err)
{
    return fail(err, ERR_STALE, "%s changed during the link", filter->file->client_path);
}

static bool read_at(const HostFilter *filter, uint64_t offset, void *data, size_t size, Error *err)
{
    if (pread(filter->from, data, size, (off_t)offset) != (ssize_t)size)
        return fail_changed(filter, err);
    return true;
}

static bool write_out(const HostFilter *filter, Bytes bytes, Error *err)
{
    if (!fd_write_all(filter->to, bytes))
        return fail_errno(err, ERR_SYSTEM, "cannot copy %s", filter->file->client_path);
    return true;
}

static bool has_sycl_name(Bytes bytes)
{
    return bytes_contain(bytes, BUNDLE_SECTION_PREFIX) || bytes_contain(bytes, CONTAINER_SECTION)
        || bytes_contain(bytes, MANGLED_SYCL);
}

static bool read_member(HostFilter *filter, uint64_t size, Reading reading, bool *is_host_object,
                        Error *err)
{
    char window[OVERLAP + BLOCK_SIZE];
    memset(window, 0, OVERLAP);
    *is_host_object = false;
    for (uint64_t done = 0; done < size; done += BLOCK_SIZE) {
        Bytes block = { window + OVERLAP, size - done < BLOCK_SIZE ? size - done : BLOCK_SIZE };
        if (!read_at(filter, filter->offset + done, window + OVERLAP, block.size, err))
            return false;
        if (done == 0)
            *is_host_object = bytes_start_with(block, ELF_MAGIC);
        if (*is_host_object && has_sycl_name((Bytes){ window, OVERLAP + block.size }))
            *is_host_object = false;
        if (reading != ONLY_LOOK)
            hasher_add(filter->hasher, block);
        if (reading == HASH_AND_COPY && !write_out(filter, block, err))
            return false;
        memmove(window, window + block.size, OVERLAP);
    }
    if (reading != ONLY_LOOK)
        filter->offset += size;
    return true;
}

static bool filter_member(HostFilter *filter, Bytes header, uint64_t size, Error *err)
{
    bool is_host_object;
    if (!read_member(filter, size, ONLY_LOOK, &is_host_object, err))
        return false;
    if (!is_host_object)
        return write_out(filter, header, err)
            && read_member(filter, size, HASH_AND_COPY, &is_host_object, err);
    if (!read_member(filter, size, HASH_AND_DROP, &is_host_object, err))
        return false;
    return is_host_object || fail_changed(filter, err);
}

static void take(HostFilter *filter, Bytes read)
{
    hasher_add(filter->hasher, read);
    filter->offset += read.size;
}

/* From a damaged header on, all is copied, for the archive's reader to report. */
static bool filter_archive(HostFilter *filter, Error *err)
{
    uint64_t end = filter->file->id.size;
    struct ar_hdr header;
    Bytes header_bytes = { (const char *)&header, sizeof header };
    while (end - filter->offset >= sizeof header) {
        if (!read_at(filter, filter->offset, &header, sizeof header, err))
            return false;
        size_t size;
        if (!archive_member_size(&header, &size) || size >= end
            || size + size % 2 > end - filter->offset - sizeof header)
            break;
        take(filter, header_bytes);
        if (!filter_member(filter, header_bytes, size + size % 2, err))
            return false;
    }
    bool ignored;
    return read_member(filter, end - filter->offset, HASH_AND_COPY, &ignored, err);
}

static bool filter_file(HostFilter *filter, Error *err)
{
    char head[SARMAG];
    Bytes magic = bytes_of(ARCHIVE_MAGIC);
    if (!read_at(filter, 0, head, sizeof head, err))
        return false;
    if (bytes_equal((Bytes){ head, sizeof head }, magic)) {
        take(filter, magic);
        return write_out(filter, magic, err) && filter_archive(filter, err);
    }
    if (!filter_member(filter, bytes_of(""), filter->file->id.size, err))
        return false;
    bool is_empty = lseek(filter->to, 0, SEEK_CUR) == 0;
    return !is_empty || write_out(filter, magic, err);
}

static bool filter_and_check(void *context, size_t index, int fd, int error, Error *err)
{
    (void)index;
    HostFilter *filter = context;
    struct stat status;
    if (error || client_file_status(fd, &status))
        return fail_changed(filter, err);
    filter->from = fd;
    filter->hasher = hasher_create(filter->session->algorithm);
    bool ok = filter_file(filter, err);
    Digest found = hasher_end(filter->hasher);
    if (ok && !digest_equal(&found, &filter->file->id.digest))
        return fail_changed(filter, err);
    return ok;
}

/* Makes a private copy of a client's archive or object, without the ELF objects that have
 * nothing to do with SYCL. If none is left, the copy is an empty archive. Fails with ERR_STALE
 * if the file has changed. */
static bool filter_host_objects(Session *session, Blob *file, const char **copy, Error *err)
{
    AUTO_CLOSE int to = -1;
    if (!scratch_file(&session->scratch, session->arena, copy, &to, err))
        return false;
    HostFilter filter = { .session = session, .file = file, .to = to };
    /* Under copies_inputs, the request has its own copy already. */
    if (session->copies_inputs) {
        AUTO_CLOSE int from = -1;
        return blob_open(session, file, &from, err) && filter_and_check(&filter, 0, from, 0, err);
    }
    Strings paths = strings_of(session->arena, file->client_path);
    return client_files_visit(session, &paths, filter_and_check, &filter, err);
}

/* A larger file is not copied whole. */
enum { LARGEST_COPIED_FILE = 16 << 20 };

static const ActionKind unpack_kind = { .name = "unpack", .work = WORK_BOOKKEEPING };

typedef struct {
    Session *session;
    Action *action;
    Arena *arena;
    Buffer metadata;
    const char *member; /* the one being read */
    uint32_t member_number;
    VEC(UnreadCode) unread;
} Unpacking;

static bool add_code(Unpacking *unpacking, const FileImage *entry, Error *err)
{
    Bytes code = entry->code;
    Session *session = unpacking->session;
    const char *path;
    if (!scratch_name(&session->scratch, session->arena, &path, err))
        return false;
    if (!file_write(path, code))
        return fail_errno(err, ERR_SYSTEM, "cannot write %s", path);
    Blob *blob = blob_from_id(session, (BlobId){ digest_of(session->algorithm, code), code.size });
    blob->path = path;
    vec_push(session->arena, &unpacking->action->outputs, blob);
    put_text(&unpacking->metadata, unpacking->member);
    put_u32(&unpacking->metadata, unpacking->member_number);
    put_text(&unpacking->metadata, entry->bundle);
    put_text(&unpacking->metadata, entry->triple);
    put_text(&unpacking->metadata, entry->arch);
    put_strings(&unpacking->metadata, &entry->strings);
    put_u32(&unpacking->metadata, entry->offload_kind);
    put_u32(&unpacking->metadata, is_bitcode(code));
    return true;
}

static bool add_entries(Unpacking *unpacking, Bytes content, Error *err)
{
    FileImages entries = { 0 };
    if (!offload_entries(content, unpacking->arena, &entries, err))
        return false;
    vec_each (entry, &entries)
        if (!add_code(unpacking, entry, err))
            return false;
    return true;
}

static bool is_text_ir(const char *member, Bytes content)
{
    if (text_ends_with(member, ".ll"))
        return true;
    return !memchr(content.data, '\0', content.size)
        && (bytes_start_with(content, "target triple = \"")
            || bytes_contain(content, "\ntarget triple = \""));
}

/* For what is no ELF file, container or plain bundle. NULL unless it may hide device code. */
static const char *reason_not_to_read(Bytes content)
{
    if (bytes_start_with(content, COMPRESSED_BUNDLE_MAGIC))
        return "it is a compressed bundle; compile it without --offload-compress";
    if (bytes_start_with(content, ARCHIVE_MAGIC) || bytes_start_with(content, THIN_ARCHIVE_MAGIC))
        return "it is an archive inside an archive; link it by itself";
    if (bytes_start_with(content, SPIRV_MAGIC))
        return "it is SPIR-V; compile it to bitcode";
    if (is_bitcode(content)) {
        /* Its triple is the host's, so it would be passed over. The name is in its string table. */
        if (bytes_contain(content, "llvm.embedded.object"))
            return "it is host bitcode with device code inside; compile it without -flto";
        return NULL;
    }
    if (bytes_contain(content, BUNDLE_SECTION_PREFIX) || bytes_contain(content, CONTAINER_SECTION))
        return "it holds device code in an unknown format; compile it to an ELF object or bitcode";
    return NULL;
}

static bool add_file(Unpacking *unpacking, Bytes content, Error *err)
{
    if (holds_offload_entries(content))
        return add_entries(unpacking, content, err);
    /* That is no error yet: the launcher leaves such a file to the vendor's bundler. */
    const char *reason = reason_not_to_read(content);
    if (reason) {
        vec_push(unpacking->arena, &unpacking->unread, (UnreadCode){ unpacking->member, reason });
        return true;
    }
    FileImage whole = file_image_of(content);
    if (is_bitcode(content) || is_text_ir(unpacking->member, content))
        return add_code(unpacking, &whole, err);
    /* Like any linker, pass over members that are no code. */
    return true;
}

static bool map_file(Session *session, Blob *file, Bytes *content, Error *err)
{
    if (file->id.size <= LARGEST_COPIED_FILE)
        return blob_map(session, file, content, err);
    const char *copy;
    if (!filter_host_objects(session, file, &copy, err))
        return false;
    return file_map(copy, content) || fail_errno(err, ERR_SYSTEM, "cannot read %s", copy);
}

static bool run(Session *session, Action *action, Error *err)
{
    LOCAL_ARENA(arena);
    Unpacking unpacking = {
        .session = session, .action = action, .arena = arena, .metadata.arena = session->arena
    };
    AUTO_UNMAP Bytes content = { 0 };
    Parts members = { 0 };
    if (!map_file(session, action->context, &content, err))
        return false;
    if (!bytes_start_with(content, ARCHIVE_MAGIC))
        vec_push(arena, &members, (Part){ "", content });
    else if (!archive_members(content, arena, &members, err))
        return fail_reworded(err, "%s: %s", action->label, err->message);
    bool is_all_elf = true, uses_kernel_bundles = false;
    vec_each (member, &members) {
        unpacking.member = member->name;
        unpacking.member_number++;
        is_all_elf &= bytes_start_with(member->content, ELF_MAGIC);
        uses_kernel_bundles |= may_use_kernel_bundles(member->content);
        if (!add_file(&unpacking, member->content, err))
            return fail_reworded(err, "%s: %s", member_label(arena, action->label, member->name),
                                 err->message);
    }
    put_u32(&unpacking.metadata, is_all_elf);
    put_u32(&unpacking.metadata, uses_kernel_bundles);
    put_u32(&unpacking.metadata, (uint32_t)unpacking.unread.count);
    vec_each (unread, &unpacking.unread) {
        put_text(&unpacking.metadata, unread->member);
        put_text(&unpacking.metadata, unread->reason);
    }
    action->metadata = buffer_bytes(&unpacking.metadata);
    return true;
}

const char *member_label(Arena *arena, const char *file, const char *member)
{
    return *member ? text_format(arena, "%s(%s)", file, member) : file;
}

bool unpack_applies(const ClientFile *file)
{
    return client_file_starts_with(file, ELF_MAGIC) || client_file_starts_with(file, ARCHIVE_MAGIC)
        || client_file_starts_with(file, CONTAINER_MAGIC)
        || client_file_starts_with(file, BUNDLE_MAGIC)
        || client_file_starts_with(file, COMPRESSED_BUNDLE_MAGIC);
}

Action *unpack_action(Session *session, const ClientFile *file)
{
    Action *action = action_create(session, &unpack_kind, file->path, run, file->blob);
    Key key = action_key_start(session, &unpack_kind);
    key_own_code(&key);
    key_digest(&key, "file", &file->blob->id.digest);
    action->key = key_finish(&key);
    if (file->blob->id.size <= LARGEST_COPIED_FILE)
        vec_push(session->arena, &action->inputs, file->blob);
    return action;
}

FileContents unpack_result(Session *session, const Action *action)
{
    FileContents contents = { 0 };
    Reader in = { .rest = action->metadata };
    vec_each (output, &action->outputs) {
        DeviceCode found = { .member = get_text(&in), .code = *output };
        found.member_number = get_u32(&in);
        found.bundle = get_text(&in);
        found.triple = get_text(&in);
        found.arch = get_text(&in);
        found.strings = get_strings(&in, session->arena);
        found.offload_kind = (uint16_t)get_u32(&in);
        found.is_bitcode = get_u32(&in);
        vec_push(session->arena, &contents.codes, found);
    }
    contents.is_all_elf = get_u32(&in);
    contents.uses_kernel_bundles = get_u32(&in);
    for (size_t left = get_count(&in, ENCODED_TEXT_MIN); left; left--) {
        UnreadCode unread = { .member = get_text(&in) };
        unread.reason = get_text(&in);
        vec_push(session->arena, &contents.unread, unread);
    }
    return contents;
}

bool unpack_thin_archive(Session *session, const ClientFile *archive, ClientFile **members,
                         size_t *count, Error *err)
{
    Arena *arena = session->arena;
    Bytes content;
    Parts named = { 0 };
    Strings paths = { 0 };
    if (!blob_read(session, archive->blob, arena, &content, err))
        return false;
    if (!archive_members(content, arena, &named, err))
        return fail_reworded(err, "%s: %s", archive->path, err->message);
    const char *directory = strchr(archive->path, '/') ? path_directory(arena, archive->path) : "";
    vec_each (member, &named)
        vec_push(arena, &paths, path_join(arena, directory, member->name));
    *count = paths.count;
    if (!client_files_identify(session, &paths, members, err))
        return false;
    for (size_t i = 0; i < paths.count; i++)
        if (!client_file_check(&(*members)[i], err))
            return fail_reworded(err, "%s: %s", archive->path, err->message);
    return true;
}
