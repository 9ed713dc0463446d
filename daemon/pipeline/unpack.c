#include "daemon/pipeline/unpack.h"

#include "base/files.h"
#include "daemon/pipeline/container.h"
#include "daemon/pipeline/objects.h"

static const ActionKind unpack_kind = { "unpack", WORK_BOOKKEEPING, COUNTER_NONE, COUNTER_NONE };

typedef struct {
    Session *session;
    Action *action;
    Arena *arena;
    Buffer facts;
} Unpacking;

static bool add_code(Unpacking *unpacking, DeviceCode found, Bytes code, Error *err)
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
    put_text(&unpacking->facts, found.member);
    put_text(&unpacking->facts, found.bundle);
    put_text(&unpacking->facts, found.triple);
    put_u32(&unpacking->facts, is_bitcode(code));
    return true;
}

static bool add_containers(Unpacking *unpacking, const char *member, Bytes content, Error *err)
{
    ContainerEntries entries = { 0 };
    if (!container_parse(content, unpacking->arena, &entries, err))
        return false;
    vec_each (entry, &entries)
        if (!add_code(unpacking, (DeviceCode){ member, "", entry->triple, false, NULL },
                      entry->image, err))
            return false;
    return true;
}

static bool add_object(Unpacking *unpacking, const char *member, Bytes content, Error *err)
{
    Parts containers = { 0 }, bundles = { 0 };
    if (!elf_sections(content, ".llvm.offloading", unpacking->arena, &containers, err)
        || !elf_sections(content, BUNDLE_SECTION_PREFIX, unpacking->arena, &bundles, err))
        return false;
    vec_each (section, &containers)
        if (section->content.size && !add_containers(unpacking, member, section->content, err))
            return false;
    vec_each (section, &bundles) {
        const char *bundle = section->name + strlen(BUNDLE_SECTION_PREFIX);
        const char *dash = strchr(bundle, '-');
        DeviceCode found = { member, bundle, dash ? dash + 1 : "", false, NULL };
        if (!add_code(unpacking, found, section->content, err))
            return false;
    }
    return true;
}

static bool add_file(Unpacking *unpacking, const char *member, Bytes content, Error *err)
{
    if (bytes_start_with(content, ELF_MAGIC))
        return add_object(unpacking, member, content, err);
    if (bytes_start_with(content, CONTAINER_MAGIC))
        return add_containers(unpacking, member, content, err);
    /* Like any linker, pass over members that are no code. */
    return !(is_bitcode(content) || text_ends_with(member, ".ll"))
        || add_code(unpacking, (DeviceCode){ member, "", "", false, NULL }, content, err);
}

static bool run(Session *session, Action *action, Error *err)
{
    LOCAL_ARENA(arena);
    Unpacking unpacking = { session, action, arena, { .arena = session->arena } };
    AUTO_UNMAP Bytes content = { 0 };
    Parts members = { 0 };
    if (!blob_map(session, action->inputs.items[0], &content, err))
        return false;
    if (!bytes_start_with(content, ARCHIVE_MAGIC))
        vec_push(arena, &members, (Part){ "", content });
    else if (!archive_members(content, arena, &members, err))
        return fail_reworded(err, "%s: %s", action->label, err->message);
    vec_each (member, &members)
        if (!add_file(&unpacking, member->name, member->content, err))
            return fail_reworded(err, *member->name ? "%s(%s): %s" : "%s%s: %s", action->label,
                                 member->name, err->message);
    action->facts = buffer_bytes(&unpacking.facts);
    return true;
}

bool unpack_applies(const ClientFile *file)
{
    return client_file_starts_with(file, ELF_MAGIC) || client_file_starts_with(file, ARCHIVE_MAGIC)
        || client_file_starts_with(file, CONTAINER_MAGIC);
}

Action *unpack_action(Session *session, const ClientFile *file)
{
    Action *action = action_create(session, &unpack_kind, file->path, run, NULL);
    Key key = action_key_start(session, &unpack_kind);
    key_own_code(&key);
    key_digest(&key, "file", &file->blob->id.digest);
    action->key = key_finish(&key);
    vec_push(session->arena, &action->inputs, file->blob);
    return action;
}

DeviceCodes unpack_result(Session *session, const Action *action)
{
    DeviceCodes codes = { 0 };
    Reader in = { .rest = action->facts };
    vec_each (output, &action->outputs) {
        DeviceCode found = { .member = get_text(&in), .code = *output };
        found.bundle = get_text(&in);
        found.triple = get_text(&in);
        found.is_bitcode = get_u32(&in);
        vec_push(session->arena, &codes, found);
    }
    return codes;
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
