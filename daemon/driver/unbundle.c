/* clang-offload-bundler's job without a process for each input: in an ELF object, device code is
 * just a section. A file with anything else in it is left to the bundler. */
#include "base/files.h"
#include "daemon/driver/launch.h"
#include "daemon/program/objects.h"
#include "daemon/request/outcome.h"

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
    /* So far: an ordinary archive's members are known only once it is unpacked. */
    bundle->is_understood = true;
    for (const ClientFile *file = members; file < members + count; file++) {
        if (bundle->is_thin)
            vec_push(launch->arena, &bundle->member_paths, file->path);
        bool is_outer_archive = !bundle->is_thin && client_file_starts_with(file, ARCHIVE_MAGIC);
        if (!is_outer_archive && !client_file_starts_with(file, ELF_MAGIC))
            bundle->is_understood = false;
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
        FileContents contents = unpack_result(launch->session, unpacking.actions.items[i]);
        if (!contents.is_all_elf)
            owner->bundle->is_understood = false;
        vec_each (code, &contents.codes) {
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
            value->label = member_label(launch->arena, bundle->file->path, code->member);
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
    return strings_contain(&job->args, "-allow-missing-bundles");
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

static bool suits_job(const Launch *launch, const Bundle *bundle, bool wants_archive)
{
    if (!bundle->is_understood)
        return false;
    bool is_object = client_file_starts_with(bundle->file, ELF_MAGIC);
    if (wants_archive)
        return !is_object;
    return is_object && !(bundle->codes.count && linker_sees_bundles(launch));
}

/* False when only the bundler can do the job. */
static bool unbundle(Launch *launch, const Job *job, const Bundle *bundle)
{
    Strings targets = text_split(launch->arena, job_option(job, "-targets="), ",");
    bool wants_archive = strings_contain(&job->args, "-type=aoo");
    if (!has_only_known_flags(job) || targets.count != job->outputs.count
        || !suits_job(launch, bundle, wants_archive))
        return false;
    Row values = { 0 };
    vec_each (target, &targets) {
        Value *value = unbundle_one(launch, bundle, *target, wants_archive);
        if (!value)
            return false;
        vec_push(launch->arena, &values, value);
    }
    for (size_t i = 0; i < values.count; i++)
        map_put(&launch->values, job->outputs.items[i], values.items[i]);
    return true;
}

bool launch_try_unbundle(Launch *launch, Job *job, Error *err)
{
    const char *input = job_option(job, "-input=");
    /* What an earlier job wrote is no file of the user's. */
    if (!input || job->inputs.count || job->each_of)
        return true;
    Strings paths = strings_of(launch->arena, input);
    if (!launch_load_bundles(launch, &paths, err))
        return false;
    Bundle *bundle = map_get(&launch->bundles, input);
    note_input(launch, bundle);
    job->is_done = unbundle(launch, job, bundle);
    /* In a scratch folder, the bundler would not find the files that a thin archive names. */
    if (!job->is_done && bundle->is_thin)
        return decline(err, COUNTER_PASS_UNKNOWN_JOB,
                       "%s is a thin archive that only the bundler can read", input);
    return true;
}
