#include "daemon/graph/bundles.h"

#include "base/magic.h"
#include "daemon/action/queue.h"
#include "daemon/request/client_files.h"

Bundles bundles_create(Session *session)
{
    return (Bundles){ .session = session,
                      .by_path.arena = session->arena,
                      .replacements.arena = session->arena };
}

void bundles_forget(Bundles *bundles)
{
    bundles->by_path = (Map){ .arena = bundles->session->arena };
    bundles->paths = (Strings){ 0 };
}

typedef struct {
    Bundle *bundle;
    const char *member; /* of a thin archive, or NULL */
} Owner;

typedef struct {
    Actions actions;
    VEC(Owner) owners;
} Unpacking;

static bool plan_unpacking(Bundles *bundles, Bundle *bundle, Unpacking *unpacking, Error *err)
{
    ClientFile *members = (ClientFile *)bundle->file;
    size_t count = 1;
    bundle->is_thin = client_file_starts_with(bundle->file, THIN_ARCHIVE_MAGIC);
    if (bundle->is_thin
        && !unpack_thin_archive(bundles->session, bundle->file, &members, &count, err))
        return false;
    /* So far: an ordinary archive's members are known only once it is unpacked. */
    bundle->is_understood = true;
    for (const ClientFile *file = members; file < members + count; file++) {
        if (bundle->is_thin)
            vec_push(bundles->session->arena, &bundle->member_paths, file->path);
        bool is_outer_archive = !bundle->is_thin && client_file_starts_with(file, ARCHIVE_MAGIC);
        if (!is_outer_archive && !client_file_starts_with(file, ELF_MAGIC))
            bundle->is_understood = false;
        /* Bare bitcode is host code for LTO, whose symbols are not read. */
        if (client_file_starts_with(file, BARE_BITCODE_MAGIC))
            bundle->uses_kernel_bundles = true;
        if (!unpack_applies(file))
            continue;
        vec_push(bundles->session->arena, &unpacking->actions,
                 unpack_action(bundles->session, file));
        vec_push(bundles->session->arena, &unpacking->owners,
                 (Owner){ bundle, bundle->is_thin ? file->path : NULL });
    }
    return true;
}

static bool load(Bundles *bundles, const Strings *paths, Error *err)
{
    ClientFile *files;
    Unpacking unpacking = { 0 };
    if (!client_files_identify(bundles->session, paths, &files, err))
        return false;
    for (size_t i = 0; i < paths->count; i++) {
        Bundle *bundle = map_get(&bundles->by_path, paths->items[i]);
        bundle->file = &files[i];
        if (!plan_unpacking(bundles, bundle, &unpacking, err))
            return false;
    }
    if (!actions_perform(bundles->session, &unpacking.actions, err))
        return false;
    for (size_t i = 0; i < unpacking.owners.count; i++) {
        const Owner *owner = &unpacking.owners.items[i];
        FileContents contents = unpack_result(bundles->session, unpacking.actions.items[i]);
        if (!contents.is_all_elf)
            owner->bundle->is_understood = false;
        owner->bundle->uses_kernel_bundles |= contents.uses_kernel_bundles;
        vec_each (code, &contents.codes) {
            code->member = owner->member ? owner->member : code->member;
            Blob *replacement =
                map_get(&bundles->replacements, digest_hex(&code->code->id.digest).text);
            code->code = replacement ? replacement : code->code;
            vec_push(bundles->session->arena, &owner->bundle->codes, *code);
        }
    }
    return true;
}

bool bundles_load(Bundles *bundles, const Strings *paths, Error *err)
{
    Strings unknown = { 0 };
    vec_each (path, paths)
        if (!map_get(&bundles->by_path, *path)) {
            map_put(&bundles->by_path, *path, arena_new(bundles->session->arena, Bundle));
            vec_push(bundles->session->arena, &unknown, *path);
        }
    strings_append(bundles->session->arena, &bundles->paths, &unknown);
    /* What is wrong with a damaged input is for the real tools to say. */
    if (load(bundles, &unknown, err))
        return true;
    if (err->kind != ERR_INPUT)
        return false;
    return pass_through(err, COUNTER_PASSTHROUGH_DRIVER_ERROR, "%s", err->message);
}

bool bundles_replace(Bundles *bundles, const char *object, const char *replacement, Error *err)
{
    Arena *arena = bundles->session->arena;
    Strings paths = strings_of(arena, object, replacement);
    if (!bundles_load(bundles, &paths, err))
        return false;
    vec_each (old, &bundles_get(bundles, object)->codes)
        vec_each (new, &bundles_get(bundles, replacement)->codes)
            if (old->is_bitcode && text_equal(old->bundle, new->bundle))
                map_put(&bundles->replacements,
                        text_copy(arena, digest_hex(&old->code->id.digest).text), new->code);
    bundles_forget(bundles);
    return true;
}

Bundle *bundles_get(const Bundles *bundles, const char *path)
{
    return map_get(&bundles->by_path, path);
}
