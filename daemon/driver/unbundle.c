/* clang-offload-bundler's job without a process for each input: device code is just a section. */
#include "base/files.h"
#include "daemon/driver/launch.h"
#include "daemon/pipeline/objects.h"
#include "daemon/server/outcome.h"

typedef struct {
    Bundle *bundle;
    const char *member; /* of a thin archive, or NULL */
} Owner;

typedef struct {
    Actions actions;
    VEC(Owner) owners;
} Unpacking;

static bool plan_unpacking(Launch *launch, Bundle *bundle, Unpacking *unpacking, Error *err)
{
    ClientFile *members = (ClientFile *)bundle->file;
    size_t count = 1;
    bundle->is_thin = client_file_starts_with(bundle->file, THIN_ARCHIVE_MAGIC);
    if (bundle->is_thin
        && !unpack_thin_archive(launch->session, bundle->file, &members, &count, err))
        return false;
    for (const ClientFile *file = members; file < members + count; file++) {
        if (bundle->is_thin && is_bitcode((Bytes){ file->head, sizeof file->head }))
            vec_push(launch->arena, &bundle->codes,
                     (DeviceCode){ file->path, "", "", true, file->blob });
        if (!unpack_applies(file))
            continue;
        vec_push(launch->arena, &unpacking->actions, unpack_action(launch->session, file));
        vec_push(launch->arena, &unpacking->owners,
                 (Owner){ bundle, bundle->is_thin ? file->path : NULL });
    }
    return true;
}

static bool load(Launch *launch, const Strings *paths, Error *err)
{
    ClientFile *files;
    Unpacking unpacking = { 0 };
    if (!client_files_identify(launch->session, paths, &files, err))
        return false;
    for (size_t i = 0; i < paths->count; i++) {
        Bundle *bundle = map_get(&launch->bundles, paths->items[i]);
        bundle->file = &files[i];
        if (!plan_unpacking(launch, bundle, &unpacking, err))
            return false;
    }
    if (!actions_perform(launch->session, &unpacking.actions, err))
        return false;
    for (size_t i = 0; i < unpacking.owners.count; i++) {
        const Owner *owner = &unpacking.owners.items[i];
        DeviceCodes codes = unpack_result(launch->session, unpacking.actions.items[i]);
        vec_each (code, &codes) {
            code->member = owner->member ? owner->member : code->member;
            vec_push(launch->arena, &owner->bundle->codes, *code);
        }
    }
    return true;
}

bool launch_load_bundles(Launch *launch, const Strings *paths, Error *err)
{
    Strings unknown = { 0 };
    vec_each (path, paths)
        if (!map_get(&launch->bundles, *path)) {
            map_put(&launch->bundles, *path, arena_new(launch->arena, Bundle));
            vec_push(launch->arena, &unknown, *path);
        }
    /* What is wrong with a damaged input is for the real tools to say. */
    return load(launch, &unknown, err)
        || (err->kind == ERR_INPUT && decline(err, COUNTER_PASS_DRIVER_ERROR, "%s", err->message));
}

/* The bundler drops the device sections from the host object. A linker does that anyway, since
 * they are marked as excluded, except in these modes. */
static bool linker_sees_bundles(const Launch *launch)
{
    static const char *const modes[] = {
        "-r", "-i", "-Ur", "--relocatable", "-q", "--emit-relocs", "--icf*", "-icf*", NULL
    };
    const Job *last = &launch->jobs.items[launch->jobs.count - 1];
    return strings_find_match(&last->args, modes);
}

/* The bundler may take a bundle whose name is only similar, or unpack a compressed one. */
static bool is_plain(const Bundle *bundle, const char *target)
{
    const char *dash = strchr(target, '-'), *arch_end = dash ? strchr(dash + 1, '-') : NULL;
    if (!arch_end)
        return false;
    vec_each (code, &bundle->codes) {
        bool is_same = text_equal(code->bundle, target);
        bool is_similar = strncmp(code->bundle, target, (size_t)(arch_end - target) + 1) == 0;
        bool is_object = strstr(target, "_image-") || text_starts_with(target, "host-");
        if ((is_similar && !is_same) || (is_same && !code->is_bitcode && !is_object)
            || !*code->triple)
            return false;
    }
    return true;
}

static Row codes_for(Launch *launch, const Bundle *bundle, const char *target)
{
    Row found = { 0 };
    vec_each (code, &bundle->codes)
        if (text_equal(code->bundle, target)) {
            Value *value = value_of_blob(launch->arena, code->code, ".o");
            value->is_ir = code->is_bitcode;
            value->label = *code->member ? text_format(launch->arena, "%s(%s)", bundle->file->path,
                                                       code->member)
                                         : bundle->file->path;
            vec_push(launch->arena, &found, value);
        }
    return found;
}

/* NULL when only the bundler can tell. */
static Value *unbundle_one(Launch *launch, const Bundle *bundle, const char *target,
                           bool is_archive)
{
    if (!is_plain(bundle, target))
        return NULL;
    Row found = codes_for(launch, bundle, target);
    if (is_archive)
        return value_of_list(launch->arena, &found);
    if (text_starts_with(target, "host-")) {
        Value *host = value_of_blob(launch->arena, bundle->file->blob, ".o");
        host->stand_in = bundle->file->path;
        return host;
    }
    if (found.count)
        return found.count == 1 ? found.items[0] : NULL;
    return value_of_blob(launch->arena, blob_from_bytes(launch->session, bytes_of("")), ".o");
}

static bool has_only_known_flags(const Job *job)
{
    static const char *const known[] = { "-type=o",
                                         "-type=aoo",
                                         "-targets=*",
                                         "-input=*",
                                         "-output=*",
                                         "-unbundle",
                                         "-allow-missing-bundles",
                                         NULL };
    vec_each (arg, &job->args)
        if (!text_matches_any(*arg, known))
            return false;
    return strings_contain(&job->args, "-allow-missing-bundles") && !job->inputs.count
        && !job->each_of;
}

/* An input counts as changed when its device code has. */
static void note_input(Launch *launch, Bundle *bundle)
{
    if (bundle->is_noted || !bundle->codes.count)
        return;
    bundle->is_noted = true;
    Key key = key_start(launch->arena, launch->session->algorithm, "device code");
    vec_each (code, &bundle->codes)
        key_digest(&key, code->bundle, &code->code->id.digest);
    Digest digest = key_finish(&key);
    outcome_add_input(launch->session, bundle->file->path, &digest);
}

bool launch_try_unbundle(Launch *launch, Job *job, Error *err)
{
    const char *input = job_option(job, "-input=");
    Strings targets = text_split(launch->arena, job_option(job, "-targets="), ",");
    if (!input || !has_only_known_flags(job) || targets.count != job->outputs.count)
        return true;
    Strings paths = strings_of(launch->arena, input);
    if (!launch_load_bundles(launch, &paths, err))
        return false;
    Bundle *bundle = map_get(&launch->bundles, input);
    note_input(launch, bundle);
    bool is_archive = strings_contain(&job->args, "-type=aoo");
    job->is_done = is_archive
                     ? bundle->is_thin || client_file_starts_with(bundle->file, ARCHIVE_MAGIC)
                     : client_file_starts_with(bundle->file, ELF_MAGIC)
                           && !(bundle->codes.count && linker_sees_bundles(launch));
    for (size_t i = 0; job->is_done && i < targets.count; i++) {
        Value *value = unbundle_one(launch, bundle, targets.items[i], is_archive);
        map_put(&launch->values, job->outputs.items[i], value);
        job->is_done = value;
    }
    return job->is_done || !bundle->is_thin
        || decline(err, COUNTER_PASS_UNKNOWN_JOB, "%s has unusual members", input);
}
