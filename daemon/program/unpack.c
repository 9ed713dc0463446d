/* A file is taken as an archive, of one nameless member if it is none, and each member is judged by
 * its first bytes. Each piece of device code becomes an output of the action. The facts describe
 * the outputs in the same order, and then what was not read; unpack_result decodes them. Neither
 * holds the file's path, so a result serves any file of the same content. */
#include "daemon/program/unpack.h"

#include "base/files.h"
#include "daemon/program/container.h"
#include "daemon/program/kernel_bundles.h"
#include "daemon/program/objects.h"
#include "daemon/program/sieve.h"
#include "daemon/request/client_files.h"

/* As much of BUNDLE_MAGIC as a ClientFile's head holds. */
#define BUNDLE_MAGIC_START "__CLANG_"

/* A larger file is not copied whole. */
enum { LARGEST_COPIED_FILE = 16 << 20 };

static const ActionKind unpack_kind = { .name = "unpack", .work = WORK_BOOKKEEPING };

typedef struct {
    Session *session;
    Action *action;
    Arena *arena;
    Buffer facts;
    const char *member; /* the one being read */
    uint32_t member_number;
    VEC(UnreadCode) unread;
} Unpacking;

static bool add_code(Unpacking *unpacking, const char *bundle, const char *triple, const char *arch,
                     Bytes code, Error *err)
{
    Session *session = unpacking->session;
    const char *path;
    if (!scratch_name(&session->scratch, session->arena, &path, err))
        return false;
    if (!file_write(path, code))
        return fail_errno(err, ERR_SYSTEM, "cannot write %s", path);
    Blob *blob = blob_from_id(session, (BlobId){ digest_of(session->algorithm, code), code.size });
    blob->path = path;
    vec_push(session->arena, &unpacking->action->outputs, blob);
    put_text(&unpacking->facts, unpacking->member);
    put_u32(&unpacking->facts, unpacking->member_number);
    put_text(&unpacking->facts, bundle);
    put_text(&unpacking->facts, triple);
    put_text(&unpacking->facts, arch);
    put_u32(&unpacking->facts, is_bitcode(code));
    return true;
}

static bool add_containers(Unpacking *unpacking, Bytes content, Error *err)
{
    ContainerEntries entries = { 0 };
    if (!container_parse(content, unpacking->arena, &entries, err))
        return false;
    vec_each (entry, &entries)
        if (!add_code(unpacking, "", entry->triple, entry->arch, entry->image, err))
            return false;
    return true;
}

static bool add_bundled(Unpacking *unpacking, const char *bundle, Bytes code, Error *err)
{
    const char *dash = strchr(bundle, '-');
    return add_code(unpacking, bundle, dash ? dash + 1 : "", "", code, err);
}

static bool add_object(Unpacking *unpacking, Bytes content, Error *err)
{
    Parts containers = { 0 }, bundles = { 0 };
    if (!elf_sections(content, CONTAINER_SECTION, unpacking->arena, &containers, err)
        || !elf_sections(content, BUNDLE_SECTION_PREFIX, unpacking->arena, &bundles, err))
        return false;
    vec_each (section, &containers)
        if (section->content.size && !add_containers(unpacking, section->content, err))
            return false;
    vec_each (section, &bundles) {
        const char *bundle = section->name + strlen(BUNDLE_SECTION_PREFIX);
        if (!add_bundled(unpacking, bundle, section->content, err))
            return false;
    }
    return true;
}

static bool add_bundle(Unpacking *unpacking, Bytes content, Error *err)
{
    Parts entries = { 0 };
    if (!bundle_entries(content, unpacking->arena, &entries, err))
        return false;
    vec_each (entry, &entries)
        if (!add_bundled(unpacking, entry->name, entry->content, err))
            return false;
    return true;
}

static bool mentions(Bytes content, const char *text)
{
    return memmem(content.data, content.size, text, strlen(text)) != NULL;
}

static bool is_text_ir(const char *member, Bytes content)
{
    if (text_ends_with(member, ".ll"))
        return true;
    return !memchr(content.data, '\0', content.size)
        && (bytes_start_with(content, "target triple = \"")
            || mentions(content, "\ntarget triple = \""));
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
        if (mentions(content, "llvm.embedded.object"))
            return "it is host bitcode with device code inside; compile it without -flto";
        return NULL;
    }
    if (mentions(content, BUNDLE_SECTION_PREFIX) || mentions(content, CONTAINER_SECTION))
        return "it holds device code in an unknown format; compile it to an ELF object or bitcode";
    return NULL;
}

static bool add_file(Unpacking *unpacking, Bytes content, Error *err)
{
    if (bytes_start_with(content, ELF_MAGIC))
        return add_object(unpacking, content, err);
    if (bytes_start_with(content, CONTAINER_MAGIC))
        return add_containers(unpacking, content, err);
    if (bytes_start_with(content, BUNDLE_MAGIC_START))
        return add_bundle(unpacking, content, err);
    /* That is no error yet: the launcher leaves such a file to the vendor's bundler. */
    const char *reason = reason_not_to_read(content);
    if (reason) {
        vec_push(unpacking->arena, &unpacking->unread, (UnreadCode){ unpacking->member, reason });
        return true;
    }
    if (is_bitcode(content) || is_text_ir(unpacking->member, content))
        return add_code(unpacking, "", "", "", content, err);
    /* Like any linker, pass over members that are no code. */
    return true;
}

static bool map_file(Session *session, Blob *file, Bytes *content, Error *err)
{
    if (file->id.size <= LARGEST_COPIED_FILE)
        return blob_map(session, file, content, err);
    const char *copy;
    if (!sieve_host_objects(session, file, &copy, err))
        return false;
    return file_map(copy, content) || fail_errno(err, ERR_SYSTEM, "cannot read %s", copy);
}

static bool run(Session *session, Action *action, Error *err)
{
    LOCAL_ARENA(arena);
    Unpacking unpacking = {
        .session = session, .action = action, .arena = arena, .facts.arena = session->arena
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
    put_u32(&unpacking.facts, is_all_elf);
    put_u32(&unpacking.facts, uses_kernel_bundles);
    put_u32(&unpacking.facts, (uint32_t)unpacking.unread.count);
    vec_each (unread, &unpacking.unread) {
        put_text(&unpacking.facts, unread->member);
        put_text(&unpacking.facts, unread->reason);
    }
    action->facts = buffer_bytes(&unpacking.facts);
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
        || client_file_starts_with(file, BUNDLE_MAGIC_START)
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
    Reader in = { .rest = action->facts };
    vec_each (output, &action->outputs) {
        DeviceCode found = { .member = get_text(&in), .code = *output };
        found.member_number = get_u32(&in);
        found.bundle = get_text(&in);
        found.triple = get_text(&in);
        found.arch = get_text(&in);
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
    Strings names = { 0 }, paths = { 0 };
    if (!blob_read(session, archive->blob, arena, &content, err))
        return false;
    if (!thin_archive_members(content, arena, &names, err))
        return fail_reworded(err, "%s: %s", archive->path, err->message);
    const char *folder = strchr(archive->path, '/') ? path_directory(arena, archive->path) : "";
    vec_each (name, &names)
        vec_push(arena, &paths, path_join(arena, folder, *name));
    *count = paths.count;
    if (!client_files_identify(session, &paths, members, err))
        return false;
    for (size_t i = 0; i < paths.count; i++)
        if (!client_file_check(&(*members)[i], err))
            return fail_reworded(err, "%s: %s", archive->path, err->message);
    return true;
}
