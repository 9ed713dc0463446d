/* For each target, the dry run lists these steps:
 *
 *     spirv-to-ir-wrapper, for each module     llvm-link     llvm-link -only-needed, if any
 *     sycl-post-link     some tools on one stand-in image     the wrapping     clang -c
 *
 * The tools on the image become jobs on every image, and clang-offload-wrapper does the wrapping.
 * A module is known by its file's name, which has the name of its object and its target. */
#include "daemon/frontend/wrapper_plan.h"

#include "base/files.h"
#include "base/magic.h"
#include "daemon/frontend/linker_wrapper.h"
#include "daemon/plan/dry_run.h"

#include <assert.h>

typedef struct {
    const DeviceCode *code;
    const char *label;
} Candidate;

/* The different pieces of device code that the wrapper would give one name. */
typedef struct {
    VEC(Candidate) candidates;
    size_t taken;
} Namesakes;

typedef struct {
    ClientSide *client;
    Arena *arena;
    const Job *wrapper;
    WrapperPlan *plan;
    const Strings *next, *end; /* of the commands, up to the host link */
    Map namesakes;
    VEC(Namesakes *) all_namesakes;
    Map sources; /* by the output of spirv-to-ir-wrapper: its input */
} Reading;

static bool fail_shape(Error *err)
{
    return fail(err, ERR_INPUT, "the jobs of clang-linker-wrapper have an unknown shape");
}

static void add_candidate(Reading *reading, const char *path, const DeviceCode *code)
{
    Arena *arena = reading->arena;
    const char *file = path_base(*code->member ? code->member : path);
    const char *name = text_format(arena, "%s-%s-%s", path_without_extension(arena, file),
                                   code->triple, code->arch);
    Namesakes *namesakes = map_get(&reading->namesakes, name);
    if (!namesakes) {
        namesakes = arena_new(arena, Namesakes);
        map_put(&reading->namesakes, name, namesakes);
        vec_push(arena, &reading->all_namesakes, namesakes);
    }
    vec_each (known, &namesakes->candidates)
        if (digest_equal(&known->code->code->id.digest, &code->code->id.digest))
            return;
    bool is_compiled = path_below(path, reading->client->temp_directory);
    vec_push(arena, &namesakes->candidates,
             (Candidate){ code, is_compiled ? "a source file"
                                            : member_label(arena, path, code->member) });
}

/* The wrapper takes code from these too, and its name could be that of another input's. */
static bool check_format(const Reading *reading, const Bundle *bundle, Error *err)
{
    const ClientFile *file = bundle->file;
    /* Other bitcode is a device library. */
    bool is_for_lto = is_bitcode((Bytes){ file->head, sizeof file->head })
                   && strings_contain(&reading->wrapper->args, file->path);
    bool is_archive = bundle->is_thin || client_file_starts_with(file, ARCHIVE_MAGIC);
    if (is_for_lto || (is_archive && !bundle->is_understood))
        return fail(err, ERR_INPUT, "%s has code that is in no ELF object, as with -flto",
                    file->path);
    vec_each (code, &bundle->codes)
        if (*code->bundle)
            return fail(err, ERR_INPUT, "%s was compiled by the old offload driver", file->path);
    return true;
}

/* The wrapper takes objects before the members of archives. */
static bool find_candidates(Reading *reading, Error *err)
{
    const Strings *paths = &reading->plan->code_files;
    if (!bundles_load(reading->client->bundles, paths, err))
        return false;
    vec_each (path, paths)
        if (!check_format(reading, bundles_get(reading->client->bundles, *path), err))
            return false;
    for (int of_archives = 0; of_archives < 2; of_archives++)
        vec_each (path, paths)
            vec_each (code, &bundles_get(reading->client->bundles, *path)->codes)
                if ((*code->member != '\0') == of_archives)
                    add_candidate(reading, *path, code);
    return true;
}

static bool add_code(Reading *reading, const char *file, ModuleUse use, WrapperTarget *target,
                     Error *err)
{
    const char *source = map_get(&reading->sources, file);
    const char *name =
        path_without_extension(reading->arena, strchr(source ? source : file, '-') + 1);
    Namesakes *namesakes = map_get(&reading->namesakes, name);
    if (!namesakes)
        return fail(err, ERR_INPUT, "no input has the device code %s", name);
    const Candidate *found =
        &namesakes->candidates.items[namesakes->taken++ % namesakes->candidates.count];
    if (!found->code->is_bitcode)
        return fail(err, ERR_INPUT, "the device code in %s is no bitcode", found->label);
    /* With several targets, the driver names each library several times. */
    vec_each (module, &target->modules)
        if (use == USE_LIBRARY && (*module)->blob == found->code->code)
            return true;
    Module module = { .name = use == USE_WHOLE ? found->label : "a device library",
                      .blob = found->code->code,
                      .use = use,
                      .is_users_code = use == USE_WHOLE };
    vec_push(reading->arena, &target->modules,
             (Module *)arena_copy(reading->arena, &module, sizeof module));
    vec_push(reading->arena, &target->codes, found->code);
    return true;
}

/* If it has taken some of those that share a name, we cannot tell which. */
static bool check_namesakes(const Reading *reading, Error *err)
{
    vec_each (namesakes, &reading->all_namesakes)
        if ((*namesakes)->taken % (*namesakes)->candidates.count)
            return fail(err, ERR_INPUT, "a dry run does not tell %s from %s",
                        (*namesakes)->candidates.items[0].label,
                        (*namesakes)->candidates.items[1].label);
    return true;
}

static bool take_job(Reading *reading, Job *job)
{
    if (reading->next == reading->end
        || tool_call_read(reading->arena, reading->next, DRY_RUN_DIRECTORY, job) != CALL_DEVICE_JOB)
        return false;
    reading->next++;
    return true;
}

static bool take_job_of_role(Reading *reading, JobRole role, Job *job)
{
    const Strings *before = reading->next;
    if (take_job(reading, job) && job->row->role == role)
        return true;
    reading->next = before;
    return false;
}

/* Any other argument could be a flag that matters, or a module that is no input's. */
static bool add_linked_modules(Reading *reading, const Job *link, size_t first, ModuleUse use,
                               WrapperTarget *target, Error *err)
{
    vec_each (arg, &link->args)
        if (**arg != '-' && **arg != *TEMP_OPEN)
            return fail(err, ERR_INPUT, "clang-linker-wrapper also links %s", *arg);
    if (!job_has_only_known_flags(link) || job_links_only_needed(link) != (use == USE_LIBRARY))
        return fail_shape(err);
    Strings inputs = strings_tail(&link->inputs, first);
    vec_each (input, &inputs)
        if (!add_code(reading, *input, use, target, err))
            return false;
    return true;
}

static bool read_links(Reading *reading, WrapperTarget *target, Error *err)
{
    Job job, link;
    while (take_job_of_role(reading, JOB_TO_IR, &job) && job.inputs.count == 1)
        map_put(&reading->sources, job.outputs.items[0], (void *)job.inputs.items[0]);
    if (!take_job_of_role(reading, JOB_LINK, &link) || !link.inputs.count)
        return fail_shape(err);
    if (!add_linked_modules(reading, &link, 0, USE_WHOLE, target, err))
        return false;
    /* Compilers since 2026 have linked the device libraries into each object. */
    if (take_job_of_role(reading, JOB_LINK, &job)) {
        if (!job.inputs.count || !text_equal(job.inputs.items[0], link.outputs.items[0]))
            return fail_shape(err);
        if (!add_linked_modules(reading, &job, 1, USE_LIBRARY, target, err))
            return false;
        link = job;
    }
    vec_push(reading->arena, &target->jobs, (Job){ link.row, link.path, .outputs = link.outputs });
    return true;
}

static Job new_job(Arena *arena, const char *path, Strings flags, Strings inputs,
                   const char *output)
{
    Job job = { vendor_tool_named(path_base(path)), path, flags, inputs,
                .outputs = strings_of(arena, output) };
    vec_each (input, &inputs)
        vec_push(arena, &job.args, temp_argument(arena, *input));
    return job;
}

static Job new_transform(Arena *arena, Strings flags, Strings inputs, const char *output)
{
    Strings destination = strings_of(arena, "-o", temp_argument(arena, output));
    strings_append(arena, &flags, &destination);
    return new_job(arena, "file-table-tform", flags, inputs, output);
}

/* A newer wrapper may pass several options as one word, which its dry run would not show. */
static bool check_option_strings(const Job *job, Error *err)
{
    static const char *const take_strings[] = { "-options", "-internal_options", NULL };
    static const char *const may_follow[] = { "-o",           "-output",
                                              "-device",      "-device_options",
                                              "-options",     "-internal_options",
                                              "-revision_id", NULL };
    for (size_t i = 0; i < job->args.count; i++) {
        size_t after = text_matches_any(job->args.items[i], take_strings) ? i + 2
                     : text_starts_with(job->args.items[i], "--bo=")      ? i + 1
                                                                          : job->args.count;
        if (after < job->args.count && !text_matches_any(job->args.items[after], may_follow))
            return fail(err, ERR_INPUT,
                        "a dry run does not show whether '%s' is a word of its own for %s",
                        job->args.items[after], path_base(job->path));
    }
    return true;
}

/* *code is the list of what the last of them makes. */
static bool read_image_steps(Reading *reading, const char *table, WrapperTarget *target,
                             const char **code, Error *err)
{
    Arena *arena = reading->arena;
    Strings lists = { 0 };
    for (Job job; take_job(reading, &job);) {
        if (!job.inputs.count)
            return fail_shape(err);
        if (!lists.count) {
            lists = strings_of(arena, job.inputs.items[0]);
            vec_push(arena, &target->jobs,
                     new_transform(arena, strings_of(arena, "-extract=Code", "-drop_titles"),
                                   strings_of(arena, table), lists.items[0]));
        }
        vec_each (input, &job.inputs)
            if (!strings_contain(&lists, *input))
                return fail_shape(err);
        if (!check_option_strings(&job, err))
            return false;
        *code = job.outputs.items[0];
        job.each_of = job.inputs;
        job.item_extension = path_extension(*code);
        vec_push(arena, &lists, *code);
        vec_push(arena, &target->jobs, job);
    }
    return lists.count || fail_shape(err);
}

static const char *own_option(const Reading *reading, const char *prefix)
{
    return job_option(&(Job){ .args = reading->plan->own_options }, prefix);
}

static Strings wrapping_flags(const Reading *reading, const WrapperTarget *target,
                              const char *output)
{
    Arena *arena = reading->arena;
    assert(target->codes.count); /* llvm-link has an input */
    const char *triple = target->codes.items[0]->triple,
               *host = own_option(reading, "--host-triple=");
    Strings flags = strings_of(arena, text_format(arena, "-o=%s", temp_argument(arena, output)));
    if (host)
        vec_push(arena, &flags, text_format(arena, "-host=%s", host));
    vec_push(arena, &flags, text_format(arena, "-target=%.*s", (int)strcspn(triple, "-"), triple));
    vec_push(arena, &flags, "-kind=sycl");
    vec_push(arena, &flags, "-batch");
    return flags;
}

static bool read_wrapping(Reading *reading, const char *table, const char *code,
                          WrapperTarget *target, Error *err)
{
    Arena *arena = reading->arena;
    const Strings *wrap = reading->next;
    if (wrap == reading->end || !text_equal(wrap->items[0], DRY_RUN_WRAP)
        || !text_equal(path_base(wrap->items[1]), code))
        return fail_shape(err);
    reading->next++;
    const char *wrapped = path_base(wrap->items[2]), *whole = text_format(arena, "whole-%s", table);
    const char *tool =
        path_join(arena, path_directory(arena, reading->wrapper->path), "clang-offload-wrapper");
    vec_push(arena, &target->jobs,
             new_transform(arena, strings_of(arena, "-replace=Code,Code"),
                           strings_of(arena, table, code), whole));
    target->wrapping = target->jobs.count;
    vec_push(arena, &target->jobs,
             new_job(arena, tool, wrapping_flags(reading, target, wrapped),
                     strings_of(arena, whole), wrapped));
    Job compile;
    if (!take_job_of_role(reading, JOB_COMPILE_WRAPPER, &compile)
        || !strings_contain(&compile.inputs, wrapped))
        return fail_shape(err);
    vec_push(arena, &target->jobs, compile);
    return true;
}

static bool read_target(Reading *reading, WrapperTarget *target, Error *err)
{
    if (strings_contain(reading->next, "--sycl-link"))
        return fail(err, ERR_INPUT, "clang-sycl-linker does all of a target's steps itself");
    Job post_link;
    if (!read_links(reading, target, err))
        return false;
    if (!take_job_of_role(reading, JOB_POST_LINK, &post_link) || post_link.inputs.count != 1
        || !strings_contain(&target->jobs.items->outputs, post_link.inputs.items[0]))
        return fail_shape(err);
    vec_push(reading->arena, &target->jobs, post_link);
    const char *table = post_link.outputs.items[0], *code = NULL;
    return read_image_steps(reading, table, target, &code, err)
        && read_wrapping(reading, table, code, target, err);
}

static bool read_host_link(const Reading *reading, Error *err)
{
    Arena *arena = reading->arena;
    Job *link = &reading->plan->host_link;
    *link = (Job){ &host_link_job, .path = reading->end->items[0] };
    Strings args = strings_tail(reading->end, 1);
    vec_each (arg, &args) {
        const char *object = path_below(*arg, DRY_RUN_DIRECTORY);
        vec_push(arena, &link->args, object ? temp_argument(arena, object) : *arg);
        if (object)
            vec_push(arena, &link->inputs, object);
    }
    vec_each (target, &reading->plan->targets)
        if (!strings_contain(&link->inputs,
                             target->jobs.items[target->jobs.count - 1].outputs.items[0]))
            return fail_shape(err);
    return link->inputs.count == reading->plan->targets.count || fail_shape(err);
}

/* These show in the dry run, or in how we wrap. */
static bool check_own_options(const Strings *options, Error *err)
{
    /* clang-format off */
    static const char *const known[] = {
        "--linker-path=*", "--host-triple=*", "--cuda-path=*", "--device-compiler=*", "--device-linker=*",
        "-sycl-device-libraries=*", "-sycl-device-library-location=*", "--sycl-post-link-options=*",
        "--llvm-spirv-options=*", "--gpu-tool-arg=*", "--cpu-tool-arg=*", "--sycl-backend-compile-options=*",
        "--sycl-target-link-options=*", "--wrapper-jobs=*", NULL };
    /* clang-format on */
    vec_each (option, options)
        if (!text_matches_any(*option, known))
            return fail(err, ERR_INPUT, "syclink does not know '%s' of clang-linker-wrapper",
                        *option);
    return true;
}

bool wrapper_plan_get(ClientSide *client, const Job *wrapper, WrapperPlan *plan, Error *err)
{
    Arena *arena = client->arena;
    if (strings_contain(&wrapper->args, "--sycl-device-link"))
        return fail(err, ERR_INPUT,
                    "under -fsycl-link, clang-linker-wrapper writes the one object");
    DriverAnswer answer;
    if (!dry_run_get(client, wrapper, &answer, err))
        return false;
    *plan = (WrapperPlan){ .own_options = answer.own_options,
                           .code_files = answer.code_files,
                           .warnings = answer.list.warnings };
    const Commands *commands = &answer.list.commands;
    Reading reading = { client,
                        arena,
                        wrapper,
                        plan,
                        commands->items,
                        commands->items + commands->count - 1,
                        .namesakes.arena = arena,
                        .sources.arena = arena };
    if (!check_own_options(&plan->own_options, err) || !find_candidates(&reading, err))
        return false;
    while (reading.next < reading.end) {
        WrapperTarget target = { 0 };
        if (!read_target(&reading, &target, err))
            return false;
        vec_push(arena, &plan->targets, target);
    }
    return check_namesakes(&reading, err) && read_host_link(&reading, err);
}
