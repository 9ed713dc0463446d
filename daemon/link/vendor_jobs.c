#include "daemon/link/vendor_jobs.h"

#include "base/files.h"
#include "daemon/action/execute.h"
#include "daemon/exec/tool_run.h"

#include <assert.h>

/* The first that has the role, or NULL. */
static const Job *job_with_role(const VendorJobs *jobs, JobRole role)
{
    vec_each (job, &jobs->rest)
        if (job->row->role == role)
            return job;
    return NULL;
}

const Job *vendor_jobs_last(const VendorJobs *jobs)
{
    assert(jobs->rest.count);
    return &jobs->rest.items[jobs->rest.count - 1];
}

bool vendor_jobs_have_only_known_flags(const VendorJobs *jobs)
{
    vec_each (job, &jobs->rest) {
        JobRole role = job->row->role;
        if ((role == JOB_POST_LINK || role == JOB_TO_SPIRV) && !job_has_only_known_flags(job))
            return false;
    }
    return true;
}

/* Of an option that is given twice, the tools take the last. */
static const char *last_option(const Job *job, const char *prefix)
{
    const char *value = NULL;
    vec_each (arg, &job->args)
        if (text_starts_with(*arg, prefix))
            value = text_after(*arg, prefix);
    return value;
}

/* With no -split=, sycl-post-link leaves the program whole until February 2026, and chooses for
 * itself from then on. Only the newer one has -split=none. */
static bool find_default_split(Session *session, const Job *post_link, const char **mode,
                               Error *err)
{
    ToolJob job = { .tool = post_link->prepared.tool,
                    .args = strings_of(session->arena, "--help"),
                    .is_trial = true };
    Action *help = tool_job_action(session, &self_test_kind, path_base(post_link->path), &job);
    if (!action_perform(session, help, err))
        return err->kind == ERR_TOOL
            && fail(err, ERR_INPUT, "sycl-post-link does not say how it splits by default");
    const char *text = transcript_text(session->arena, help->transcript, 0);
    const char *values = strstr(text, "-split=<");
    const char *none = values ? strstr(values, " =none ") : NULL;
    const char *next_option = values ? strstr(values, "\n  -") : NULL;
    *mode = none && (!next_option || none < next_option) ? "auto" : "none";
    return true;
}

static bool read_split(Session *session, const Job *post_link, LinkTarget *target, Error *err)
{
    const char *mode = last_option(post_link, "-split=");
    if (!mode && !find_default_split(session, post_link, &mode, err))
        return false;
    target->split = text_equal(mode, "kernel") ? SPLIT_KERNEL : SPLIT_PIECES;
    if (text_equal(mode, "none"))
        return fail(err, ERR_INPUT, "device code splitting is off");
    static const char *const known[] = { "auto", "source", "kernel", NULL };
    return text_matches_any(mode, known)
        || fail(err, ERR_INPUT, "syclink does not know -split=%s of sycl-post-link", mode);
}

bool vendor_jobs_adopt(Session *session, const VendorJobs *jobs, LinkTarget *target, Error *err)
{
    const Job *post_link = job_with_role(jobs, JOB_POST_LINK);
    assert(post_link == jobs->rest.items);
    target->vendor = jobs;
    target->is_aot = job_with_role(jobs, JOB_AOT);
    vec_each (job, &jobs->rest)
        target->compresses_images |= strings_contain(&job->args, "-offload-compress");
    if (!read_split(session, post_link, target, err))
        return false;
    /* For NVIDIA and AMD the driver always keeps external functions, but each image is complete. */
    bool keeps_functions = !strings_contain(&post_link->args, "-emit-only-kernels-as-entry-points")
                        && !job_with_role(jobs, JOB_TO_GPU_CODE);
    if (keeps_functions || job_option(post_link, "-allow-device-image-dep"))
        return fail(err, ERR_INPUT, "functions are exported between images");
    return true;
}

/* The engine replaces sycl-post-link and llvm-spirv only if we know what each of their arguments
 * means. Any other argument leaves the whole target to the vendor's tools. */

/* The engine always does what these ask for, or they concern only code that it refuses: -O and the
 * library directory are for ESIMD and bfloat16. The splitting has been read before. */
static const char *const post_link_flags[] = { "-o",
                                               "-O*",
                                               "--device-lib-dir=*",
                                               "-split-esimd",
                                               "-lower-esimd",
                                               "-split=*",
                                               "-device-globals",
                                               "-properties",
                                               "-symbols",
                                               "-emit-param-info",
                                               "-emit-exported-symbols",
                                               "-emit-imported-symbols",
                                               "-emit-only-kernels-as-entry-points",
                                               "-id-queries-range=int",
                                               "-id-queries-range=uint",
                                               "-id-queries-range=size_t",
                                               "-spec-const=native",
                                               "-spec-const=emulation",
                                               NULL };

/* The engine writes SPIR-V 1.4, with its own kind of debug info, and refuses unknown intrinsics. */
static const char *const translator_flags[] = { "-o",
                                                "-spirv-max-version=1.4",
                                                "-spirv-max-version=1.5",
                                                "-spirv-max-version=1.6",
                                                "-spirv-debug-info-version=*",
                                                "-spirv-allow-extra-diexpressions",
                                                "-spirv-allow-unknown-intrinsics=*",
                                                "-spirv-ext=*",
                                                NULL };

static const char *unknown_argument(Arena *arena, const Job *job, const char *const *known)
{
    vec_each (arg, &job->args) {
        bool names_file = strchr(*arg, *TEMP_OPEN) && **arg != '-' && **arg != '@';
        if (!names_file && !text_matches_any(*arg, known))
            return text_format(arena, "it does not know '%s' of %s", *arg, path_base(job->path));
    }
    return NULL;
}

static bool translator_allows(Arena *arena, const Job *translator, const char *name)
{
    bool is_allowed = false;
    vec_each (arg, &translator->args) {
        Strings changes = text_split(arena, text_after(*arg, "-spirv-ext="), ",");
        vec_each (change, &changes)
            if (text_equal(*change + 1, name) || text_equal(*change + 1, "all"))
                is_allowed = **change == '+';
    }
    return is_allowed;
}

static const char *allowed_extensions(Arena *arena, const Job *translator)
{
    /* Only Intel's drivers get these images, so two more are safe than in `syclink link`. */
    static const char wanted[] = DEFAULT_EXTENSIONS ",+SPV_INTEL_optnone,+SPV_KHR_bit_instructions";
    Strings defaults = text_split(arena, wanted, ","), allowed = { 0 };
    vec_each (extension, &defaults)
        if (translator_allows(arena, translator, *extension + 1))
            vec_push(arena, &allowed, *extension);
    strings_sort(&allowed);
    return strings_join(arena, &allowed, ",");
}

static const char *target_obstacle(Arena *arena, const VendorJobs *jobs)
{
    static const char *const targets[] = { "spir64", "spir64_x86_64", "spir64_gen", NULL };
    const Job *wrapper = job_with_role(jobs, JOB_WRAP);
    const char *target = wrapper ? job_option(wrapper, "-target=") : NULL;
    if (target && !text_matches_any(target, targets))
        return text_format(arena, "it does not link for %s", target);
    return NULL;
}

/* After sycl-post-link, the code must only be listed, translated, compiled once and wrapped. */
static bool has_known_shape(const VendorJobs *jobs)
{
    const Job *post_link = jobs->rest.items, *translator = job_with_role(jobs, JOB_TO_SPIRV),
              *aot = job_with_role(jobs, JOB_AOT);
    if (!translator || post_link->outputs.count != 1 || translator->each_of.count != 1)
        return false;
    if (aot
        && (aot->inputs.count != 1
            || !strings_contain(&aot->each_of, translator->outputs.items[0])))
        return false;
    vec_each (job, &jobs->rest) {
        JobRole role = job->row->role;
        bool wraps = job > translator && (role == JOB_WRAP || role == JOB_COMPILE_WRAPPER);
        if (job != post_link && job != translator && job != aot && role != JOB_TRANSFORM && !wraps)
            return false;
    }
    return true;
}

/* Where a target names one device, as intel_gpu_pvc does, sycl-post-link's output is given as
 * DEVICE,FILE. */
static const char *named_device_of(Arena *arena, const Job *post_link)
{
    vec_each (arg, &post_link->args) {
        const char *end = strstr(*arg, "," TEMP_OPEN);
        if (end && **arg != '-')
            return arena_copy(arena, *arg, (size_t)(end - *arg));
    }
    return NULL;
}

/* Its files are named as in job_action.c. */
static Arch arch_of(Session *session, const Job *aot)
{
    if (!aot)
        return (Arch){ .name = "" };
    Arena *arena = session->arena;
    Arch arch = { path_base(aot->path), tool_job_copy(session, &aot->prepared), "in0.spv" };
    const char *output = text_format(arena, "out0%s", aot->item_extension);
    vec_each (arg, &arch.job.args) {
        *arg =
            text_replace(arena, *arg, temp_argument(arena, aot->inputs.items[0]), arch.code_name);
        *arg = text_replace(arena, *arg, temp_argument(arena, aot->outputs.items[0]), output);
    }
    arch.job.outputs = strings_of(arena, output);
    arch.job.required_output = output;
    return arch;
}

const char *vendor_jobs_offer_to_engine(Session *session, LinkTarget *target)
{
    Arena *arena = session->arena;
    const VendorJobs *jobs = target->vendor;
    const char *obstacle = target_obstacle(arena, jobs);
    if (obstacle)
        return obstacle;
    if (!has_known_shape(jobs))
        return "the driver's jobs have an unknown shape";
    const Job *post_link = jobs->rest.items, *translator = job_with_role(jobs, JOB_TO_SPIRV);
    obstacle = unknown_argument(arena, post_link, post_link_flags);
    if (!obstacle)
        obstacle = unknown_argument(arena, translator, translator_flags);
    if (obstacle)
        return obstacle;
    target->uses_engine = true;
    target->image_options = (ImageOptions){
        .triple = "spirv64-unknown-unknown",
        .extensions = allowed_extensions(arena, translator),
        .emulates_spec_constants = strings_contain(&post_link->args, "-spec-const=emulation"),
    };
    const char *range = last_option(post_link, "-id-queries-range=");
    if (range && !text_equal(range, "int"))
        target->id_range = text_equal(range, "uint") ? ID_RANGE_UINT : ID_RANGE_SIZE_T;
    target->named_device = named_device_of(arena, post_link);
    vec_push(arena, &target->archs, arch_of(session, job_with_role(jobs, JOB_AOT)));
    return NULL;
}

Graph *vendor_jobs_from_link(Session *session, const VendorJobs *jobs, const char *label,
                             const Row *modules)
{
    Arena *arena = session->arena;
    Graph *graph = graph_create(session, label);
    Job link = { .row = jobs->link.row,
                 .path = jobs->link.path,
                 .outputs = jobs->link.outputs,
                 .prepared.tool = jobs->link.prepared.tool };
    link.args = strings_of(arena, "-only-needed", "--suppress-warnings", "-o",
                           temp_argument(arena, link.outputs.items[0]));
    for (size_t i = 0; i < modules->count; i++) {
        const char *name = text_format(arena, "module%zu", i);
        graph_set_value(graph, name, modules->items[i]);
        vec_push(arena, &link.inputs, name);
        vec_push(arena, &link.args, temp_argument(arena, name));
    }
    link.prepared.args = link.args;
    vec_push(arena, &graph->jobs, link);
    vec_each (job, &jobs->rest)
        vec_push(arena, &graph->jobs, *job);
    return graph;
}

Graph *vendor_jobs_from_images(Session *session, const VendorJobs *jobs, const char *label,
                               Value *table)
{
    Arena *arena = session->arena;
    Graph *graph = graph_create(session, label);
    Row code = { 0 };
    vec_each (row, &table->rows)
        vec_push(arena, &code, row->items[0]);
    vec_each (job, &jobs->rest) {
        JobRole role = job->row->role;
        if (role == JOB_POST_LINK)
            graph_set_value(graph, job->outputs.items[0], table);
        else if (role == JOB_TO_SPIRV || role == JOB_AOT)
            graph_set_value(graph, job->outputs.items[0], value_of_list(arena, &code));
        else
            vec_push(arena, &graph->jobs, *job);
    }
    return graph;
}
