/* clang-offload-bundler's job without a process for each input: in an ELF object, device code is
 * just a section. A file with anything else in it is left to the bundler. */
#include "daemon/graph/unbundle.h"

#include "base/files.h"
#include "base/magic.h"
#include "daemon/request/outcome.h"

/* The bundler drops the device sections from the host object. A linker does that anyway, since
 * they are marked as excluded, but not in every mode: -r and --icf are two that keep them. These
 * flags are known to choose no such mode. A response file may hold any flag. */
static bool linker_may_see_bundles(const Graph *graph)
{
    /* clang-format off */
    static const char *const harmless[] = {
        "-o", "-l*", "-L*", "-m", "-z*", "-B*", "-O*", "-u", "-h", "-s", "-S", "-E", "-T", "-(", "-)",
        "-shared", "-static", "-pie", "-no-pie", "-dynamic-linker", "-export-dynamic", "-rpath*", "-soname*",
        "-plugin*", "--allow-*", "--as-needed", "--build-id*", "--compress-debug-sections=*", "--defsym*",
        "--dependency-file=*", "--disable-new-dtags", "--dynamic-list*", "--eh-frame-hdr", "--enable-new-dtags",
        "--end-group", "--exclude-libs*", "--export-dynamic*", "--fatal-warnings", "--gc-sections", "--gdb-index",
        "--hash-style=*", "--no-allow-*", "--no-as-needed", "--no-relax", "--no-undefined*", "--no-whole-archive",
        "--pop-state", "--push-state", "--rpath*", "--soname*", "--sort-common", "--start-group", "--strip-*",
        "--sysroot=*", "--undefined*", "--version-script*", "--warn-*", "--whole-archive", "--wrap*", NULL };
    /* clang-format on */
    const Job *last = &graph->jobs.items[graph->jobs.count - 1];
    if (last->row->role != JOB_HOST_LINK)
        return false;
    vec_each (arg, &last->args) {
        bool is_users_list = **arg == '@' && (*arg)[1] != *TEMP_OPEN;
        if (is_users_list || (**arg == '-' && !text_matches_any(*arg, harmless)))
            return true;
    }
    return false;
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

static Row codes_for(Graph *graph, const Bundle *bundle, const char *target)
{
    Row found = { 0 };
    vec_each (code, &bundle->codes)
        if (text_equal(code->bundle, target)) {
            Value *value = value_of_blob(graph->arena, code->code, ".o");
            value->is_ir = code->is_bitcode;
            value->label = member_label(graph->arena, bundle->file->path, code->member);
            vec_push(graph->arena, &found, value);
        }
    return found;
}

/* NULL when only the bundler can tell. */
static Value *unbundle_one(Graph *graph, const Bundle *bundle, const char *target, bool is_archive)
{
    if (!is_plain(bundle, target))
        return NULL;
    Row found = codes_for(graph, bundle, target);
    if (is_archive)
        return value_of_list(graph->arena, &found);
    if (text_starts_with(target, "host-")) {
        Value *client = value_of_blob(graph->arena, bundle->file->blob, ".o");
        client->client_file = bundle->file->path;
        return client;
    }
    if (found.count)
        return found.count == 1 ? found.items[0] : NULL;
    return value_of_blob(graph->arena, blob_from_bytes(graph->session, bytes_of("")), ".o");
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
static void note_input(Graph *graph, Bundle *bundle)
{
    if (bundle->is_noted || !bundle->codes.count)
        return;
    bundle->is_noted = true;
    Key key = key_start(graph->arena, graph->session->algorithm, "device code");
    vec_each (code, &bundle->codes)
        key_digest(&key, code->bundle, &code->code->id.digest);
    vec_each (code, &bundle->codes)
        if (*code->member && code->is_bitcode)
            vec_push(graph->arena, &graph->session->report.archived_code,
                     text_copy(graph->arena, digest_hex(&code->code->id.digest).text));
    vec_each (code, &bundle->codes)
        if (code->is_bitcode)
            outcome_add_code(graph->session,
                             member_label(graph->arena, bundle->file->path, code->member),
                             &code->code->id);
    Digest digest = key_finish(&key);
    outcome_add_input(graph->session, bundle->file->path, &digest);
}

void unbundle_note_all_inputs(Graph *graph, const Bundles *bundles)
{
    /* The device libraries are the toolchain's, and no input that the user knows. */
    vec_each (path, &bundles->paths)
        if (!text_starts_with(path_base(*path), "libsycl-"))
            note_input(graph, bundles_get(bundles, *path));
}

static bool suits_job(const Graph *graph, const Bundle *bundle, bool wants_archive)
{
    if (!bundle->is_understood)
        return false;
    bool is_object = client_file_starts_with(bundle->file, ELF_MAGIC);
    if (wants_archive)
        return !is_object;
    return is_object && !(bundle->codes.count && linker_may_see_bundles(graph));
}

/* False when only the bundler can do the job. */
static bool unbundle(Graph *graph, const Job *job, const Bundle *bundle)
{
    Strings targets = text_split(graph->arena, job_option(job, "-targets="), ",");
    bool wants_archive = job_lists_members(job);
    if (!has_only_known_flags(job) || targets.count != job->outputs.count
        || !suits_job(graph, bundle, wants_archive))
        return false;
    Row values = { 0 };
    vec_each (target, &targets) {
        Value *value = unbundle_one(graph, bundle, *target, wants_archive);
        if (!value)
            return false;
        vec_push(graph->arena, &values, value);
    }
    for (size_t i = 0; i < values.count; i++)
        graph_set_value(graph, job->outputs.items[i], values.items[i]);
    return true;
}

bool unbundle_if_sure(Graph *graph, Bundles *bundles, Job *job, Error *err)
{
    const char *input = job_option(job, "-input=");
    /* What an earlier job wrote is no file of the user's. */
    if (!input || job->inputs.count || job_expands(job))
        return true;
    Strings paths = strings_of(graph->arena, input);
    if (!bundles_load(bundles, &paths, err))
        return false;
    Bundle *bundle = bundles_get(bundles, input);
    note_input(graph, bundle);
    job->is_done = unbundle(graph, job, bundle);
    if (job_writes_archive(job) && job->outputs.count == 1 && suits_job(graph, bundle, true))
        job->members = unbundle_one(graph, bundle, job_option(job, "-targets="), true);
    /* In a scratch directory, the bundler would not find the files that a thin archive names. */
    if (!job->is_done && bundle->is_thin)
        return pass_through(err, COUNTER_PASSTHROUGH_UNKNOWN_JOB,
                            "%s is a thin archive that only the bundler can read", input);
    return true;
}
