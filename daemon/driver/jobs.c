#include "daemon/driver/jobs.h"

#include "base/files.h"
#include "base/map.h"
#include "daemon/tools/intel_aot.h"
#include "daemon/tools/tool_scan.h"

static void scan_neighbours(ToolScan *scan, const char *tool_path)
{
    static const char *const used[] = { "*.cfg", "llvm-objcopy", NULL };
    static const char *const translator[] = { "llvm-spirv", NULL };
    bool translates = text_equal(path_base(tool_path), "spirv-to-ir-wrapper");
    scan_add_matching(scan, path_directory(scan->arena, tool_path), translates ? translator : used);
}

static const ToolKind plain_tool = { .name = "DPC++ tool" };
static const ToolKind tool_with_neighbours = { .name = "DPC++ tool with neighbours",
                                               .scan_data = scan_neighbours };

static const ActionKind step = { "step", WORK_DEVICE, COUNTER_NONE, COUNTER_NONE };
static const ActionKind emit = { "image", WORK_DEVICE, COUNTER_IMAGES_BUILT,
                                 COUNTER_IMAGES_REUSED };
/* These read host code too, so a host-only edit runs them. */
static const ActionKind extraction = { "extraction", WORK_BOOKKEEPING, COUNTER_NONE, COUNTER_NONE };

/* clang-format off */
static const JobRow device_rows[] = {
    { "clang-offload-bundler", JOB_UNBUNDLE,  &tool_with_neighbours, &extraction },
    { "clang-offload-deps",    JOB_TOOL,      &plain_tool,           &extraction },
    { "spirv-to-ir-wrapper",   JOB_TO_IR,     &tool_with_neighbours, &step },
    { "llvm-link",             JOB_TOOL,      &plain_tool,           &step },
    { "sycl-post-link",        JOB_TOOL,      &plain_tool,           &step },
    { "file-table-tform",      JOB_TRANSFORM, NULL,                  NULL },
    { "llvm-spirv",            JOB_TOOL,      &plain_tool,           &emit },
    { "ocloc",                 JOB_TOOL,      &ocloc_tool,           &aot_action },
    { "opencl-aot",            JOB_TOOL,      &opencl_aot_tool,      &aot_action },
    { "clang-offload-wrapper", JOB_TOOL,      &plain_tool,           &step },
    { "llc",                   JOB_TOOL,      &plain_tool,           &step },
};
static const JobRow wrapper_compile_row = { "clang", JOB_TOOL, &tool_with_neighbours, &step };
static const JobRow client_row = { "", JOB_CLIENT, NULL, NULL };
/* clang-format on */

const JobRow *job_row_named(const char *program)
{
    for (size_t i = 0; i < COUNT_OF(device_rows); i++)
        if (text_equal(device_rows[i].program, program))
            return &device_rows[i];
    return NULL;
}

const char *dpcpp_tool_folder(Arena *arena, const char *compiler)
{
    const char *real = path_real(arena, compiler);
    const char *folder = path_directory(arena, real ? real : compiler);
    const char *inner = path_join(arena, folder, "compiler");
    return file_exists(inner) ? inner : folder;
}

const char *job_option(const Job *job, const char *prefix)
{
    vec_each (arg, &job->args)
        if (text_starts_with(*arg, prefix))
            return *arg + strlen(prefix);
    return NULL;
}

static const char **value_after(const Job *job, const char *flag)
{
    for (size_t i = 0; i + 1 < job->args.count; i++)
        if (text_equal(job->args.items[i], flag))
            return &job->args.items[i + 1];
    return NULL;
}

const char *job_users_output(const Job *job)
{
    if (job->destination)
        return job->destination;
    const char **separate = value_after(job, "-o");
    const char *output = separate ? *separate : job_option(job, "-output=");
    return output && !strchr(output, *TEMP_OPEN) ? output : NULL;
}

bool job_is_compile(const Job *job)
{
    return job->row->kind == JOB_CLIENT && !job->is_linker;
}

static bool is_linker(const char *program)
{
    static const char *const names[] = { "ld", "ld.*", "lld", "mold", NULL };
    return text_matches_any(program, names) || text_ends_with(program, "-ld")
        || strstr(program, "-ld.");
}

/* clang turns the wrapper's IR into an object, unless flags make it read or write more. */
static bool only_compiles_wrapper(const Job *job)
{
    static const char *const side_files[] = {
        "-split-dwarf*", "-ftime-*", "-stack-usage*",          "-coverage*",   "-opt-record*",
        "-fprofile*",    "-fembed*", "-dependency-file",       "-fsanitize*",  "-fpass-plugin*",
        "-load",         "-mlink-*", "-serialize-diagnostic*", "-stats-file*", "-fthin*",
        "-qopt-report*", NULL
    };
    const char **language = value_after(job, "-x");
    if (!strings_contain(&job->args, "-cc1"))
        return strings_contain(&job->args, "-c") && job_option(job, TEMP_OPEN);
    return language && text_equal(*language, "ir")
        && *job->args.items[job->args.count - 1] == *TEMP_OPEN
        && !strings_find_match(&job->args, side_files);
}

static const JobRow *row_for(Job *job)
{
    static const char *const compilers[] = { "clang",    "clang++",  "clang-1*",
                                             "clang-2*", "clang-3*", NULL };
    static const char *const compile_helpers[] = { "append-file", "as", "clang-offload-bundler",
                                                   NULL };
    const char *program = path_base(job->path);
    if (text_matches_any(program, compilers))
        return only_compiles_wrapper(job) ? &wrapper_compile_row : &client_row;
    job->is_linker = is_linker(program);
    if (job->is_linker
        || (text_matches_any(program, compile_helpers)
            && !strings_contain(&job->args, "-unbundle")))
        return &client_row;
    return job_row_named(program);
}

static const char *only_temp(Arena *arena, const char *arg)
{
    Strings names = { 0 };
    if (arg)
        arg_temps(arena, arg, &names);
    return names.count == 1 ? names.items[0] : NULL;
}

/* Turns `llvm-foreach OPTIONS -- COMMAND` into COMMAND. */
static bool unwrap_foreach(Arena *arena, Job *job)
{
    static const char *const known[] = { "--in-file-list=*",
                                         "--in-replace=*",
                                         "--out-file-list=*",
                                         "--out-replace=*",
                                         "--out-ext=*",
                                         "--jobs=*",
                                         NULL };
    Job options = *job;
    Strings temps = { 0 };
    size_t count = 0;
    for (; count < job->args.count && text_matches_any(job->args.items[count], known); count++)
        arg_temps(arena, job->args.items[count], &temps);
    options.args.count = count;
    const char *list = job_option(&options, "--in-file-list="),
               *item = job_option(&options, "--in-replace=");
    const char *results = job_option(&options, "--out-file-list="),
               *result = job_option(&options, "--out-replace=");
    const char *extension = job_option(&options, "--out-ext=");
    if (count + 1 >= job->args.count || !text_equal(job->args.items[count], "--")
        || temps.count != 4 || !list || !item || !results || !result || !extension
        || !text_equal(list, item) || !text_equal(results, result))
        return false;
    job->each_of = only_temp(arena, list);
    job->item_extension = text_format(arena, ".%s", extension);
    job->path = job->args.items[count + 1];
    job->args = strings_tail(&job->args, count + 2);
    return job->each_of;
}

/* A temporary file is written by the first job that names it, and read by the others. */
static void find_files(Arena *arena, Job *job, Map *seen)
{
    Strings names = { 0 };
    Map own = { .arena = arena };
    vec_each (arg, &job->args)
        arg_temps(arena, *arg, &names);
    vec_each (name, &names) {
        if (map_get(&own, *name))
            continue;
        vec_push(arena, map_get(seen, *name) ? &job->inputs : &job->outputs, *name);
        map_put(&own, *name, job);
        map_put(seen, *name, job);
    }
}

static void redirect_final_output(Arena *arena, Job *job, size_t position)
{
    job->args = strings_from(arena, job->args.items);
    const char **output = value_after(job, "-o");
    if (!output || strchr(*output, *TEMP_OPEN))
        return;
    job->destination = *output;
    *output = text_format(arena, TEMP_OPEN "final%zu.o" TEMP_CLOSE, position);
}

static bool has_understood_outputs(Arena *arena, Job *job)
{
    if (job->row->kind != JOB_CLIENT)
        return job->outputs.count == 1
            || (job->outputs.count && !job->each_of && job->row->kind != JOB_TRANSFORM);
    if (!job->is_linker)
        return !job->each_of;
    const char **output = value_after(job, "-o");
    const char *linked = only_temp(arena, output ? *output : NULL);
    vec_each (name, &job->outputs)
        if (text_ends_with(*name, ".ld") && !job->linker_script)
            job->linker_script = *name;
        else if (!linked || !text_equal(*name, linked))
            return false;
    return !job->each_of;
}

bool jobs_from_list(Arena *arena, const JobList *list, bool is_shared, Jobs *jobs, Error *err)
{
    vec_each (command, &list->commands)
        if (text_equal(path_base(command->items[0]), "clang-linker-wrapper"))
            return decline(err, COUNTER_PASS_NEW_DRIVER,
                           "clang-linker-wrapper hides the device link");
    Map seen = { .arena = arena };
    bool has_device_job = false;
    vec_each (command, &list->commands) {
        Job job = { .path = command->items[0], .args = strings_tail(command, 1) };
        if ((text_equal(path_base(job.path), "llvm-foreach") && !unwrap_foreach(arena, &job))
            || !(job.row = row_for(&job)))
            return decline(err, COUNTER_PASS_UNKNOWN_JOB, "%s", job.path);
        if (job.row == &wrapper_compile_row && is_shared && strings_contain(&job.args, "-cc1"))
            job.row = &client_row;
        if (job.row == &wrapper_compile_row)
            redirect_final_output(arena, &job, jobs->count);
        find_files(arena, &job, &seen);
        if (!has_understood_outputs(arena, &job))
            return decline(err, COUNTER_PASS_SIDE_FILES, "%s writes other files", job.path);
        has_device_job |= job.row->kind != JOB_CLIENT;
        vec_push(arena, jobs, job);
    }
    return has_device_job || decline(err, COUNTER_PASS_NO_DEVICE_LINK, "no device link");
}
