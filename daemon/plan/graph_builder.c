/* The driver's list says nothing of inputs and outputs, and no table of every tool's flags could
 * keep up with it. So the files are found by order alone: a temporary file is written by the
 * first job that names it, and read by the others. A job for which that gives more outputs than
 * its role has is not understood. */
#include "daemon/plan/graph_builder.h"

#include "base/files.h"
#include "base/map.h"
#include "daemon/graph/dpcpp.h"
#include "daemon/request/client_files.h"

/* In the driver's order, and relative to its own directory. */
static const char *const places[] = { "/../lib/clc/", "/../share/clc/", "/../../lib/clc/",
                                      "/../../share/clc/" };

/* The path may follow an option's name. `place` is where it leaves the driver's directory. */
static bool search(Session *session, const char **arg, const char *place, Error *err)
{
    Arena *arena = session->arena;
    const char *start = **arg == '-' ? strchr(*arg, '/') : *arg;
    const char *name = place + strlen(places[0]);
    Strings paths = { 0 };
    for (size_t i = 0; i < COUNT_OF(places); i++)
        vec_push(arena, &paths,
                 text_format(arena, "%.*s%s%s", (int)(place - start), start, places[i], name));
    ClientFile *files;
    if (!client_files_identify(session, &paths, &files, err))
        return false;
    for (size_t i = 0; i < paths.count; i++)
        if (files[i].blob) {
            *arg = text_format(arena, "%.*s%s", (int)(start - *arg), *arg, paths.items[i]);
            return true;
        }
    return pass_through(err, COUNTER_PASSTHROUGH_DRIVER_ERROR, "cannot find %s", name);
}

bool libspirv_find(Session *session, Jobs *jobs, Error *err)
{
    vec_each (job, jobs)
        vec_each (arg, &job->args) {
            const char *place = strstr(*arg, places[0]);
            if (place && strstr(place, "libspirv") && !search(session, arg, place, err))
                return false;
        }
    return true;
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
    const char *language = job_value_after(job, "-x");
    if (!strings_contain(&job->args, "-cc1"))
        return strings_contain(&job->args, "-c") && job_option(job, TEMP_OPEN);
    return language && text_equal(language, "ir")
        && *job->args.items[job->args.count - 1] == *TEMP_OPEN
        && !strings_find_match(&job->args, side_files);
}

/* Whatever its name, the host compiler is given the header that the device pass has written. */
static bool is_host_pass(const Job *job)
{
    for (size_t i = 0; i + 1 < job->args.count; i++)
        if (text_equal(job->args.items[i], "-include") && *job->args.items[i + 1] == *TEMP_OPEN)
            return true;
    return false;
}

/* For NVIDIA and AMD, programs that have other uses elsewhere also work on each image. */
static const VendorTool *row_for_each_image(const Job *job)
{
    const char *program = path_base(job->path);
    const char *language = job_value_after(job, "-x");
    if (dpcpp_is_compiler(program)) {
        bool compiles_ir = language && text_equal(language, "ir");
        return compiles_ir && strings_contain(&job->args, "-cc1") ? &gpu_compile_job : NULL;
    }
    if (text_equal(program, "clang-offload-bundler") && !strings_contain(&job->args, "-unbundle"))
        return &gpu_bundle_job;
    return vendor_tool_named(program);
}

/* NULL for a program that we do not know. */
static const VendorTool *row_for(const Job *job, const Policy *policy)
{
    static const char *const compile_helpers[] = {
        "append-file",         "as", "clang-offload-bundler", "clang-offload-packager",
        "llvm-offload-binary", NULL
    };
    const char *program = path_base(job->path);
    if (job_expands(job))
        return row_for_each_image(job);
    if (is_host_pass(job) || job_unbundles_pch(job))
        return &client_job;
    if (dpcpp_is_compiler(program)) {
        /* clang -cc1 has too many options to vet. */
        bool cannot_be_confined = policy->confines_jobs && strings_contain(&job->args, "-cc1");
        return only_compiles_wrapper(job) && !cannot_be_confined ? vendor_tool_named("clang")
                                                                 : &client_job;
    }
    if (text_equal(program, "clang-linker-wrapper"))
        return &linker_wrapper_job;
    if (dpcpp_is_linker(program))
        return &host_link_job;
    if (text_matches_any(program, compile_helpers) && !strings_contain(&job->args, "-unbundle"))
        return &client_job;
    return vendor_tool_named(program);
}

/* The temporary files that follow `prefix` in `options`. Anything else there becomes "". */
static Strings temps_after(Arena *arena, const Strings *options, const char *prefix)
{
    Strings names = { 0 };
    vec_each (option, options) {
        const char *value = text_after(*option, prefix);
        if (!value)
            continue;
        const char *name = temp_named_by(arena, value);
        vec_push(arena, &names, name ? name : "");
    }
    return names;
}

/* The driver uses each list's own name as the placeholder for its items. */
static bool are_own_placeholders(const Strings *lists, const Strings *placeholders)
{
    if (!lists->count || lists->count != placeholders->count)
        return false;
    for (size_t i = 0; i < lists->count; i++)
        if (!*lists->items[i] || !text_equal(lists->items[i], placeholders->items[i]))
            return false;
    return true;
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
    size_t count = 0;
    while (count < job->args.count && text_matches_any(job->args.items[count], known))
        count++;
    if (count + 1 >= job->args.count || !text_equal(job->args.items[count], "--"))
        return false;
    Job own = *job;
    own.args.count = count;
    Strings lists = temps_after(arena, &own.args, "--in-file-list=");
    Strings items = temps_after(arena, &own.args, "--in-replace=");
    Strings results = temps_after(arena, &own.args, "--out-file-list=");
    Strings result = temps_after(arena, &own.args, "--out-replace=");
    const char *extension = job_option(&own, "--out-ext=");
    if (!extension || results.count != 1 || !are_own_placeholders(&lists, &items)
        || !are_own_placeholders(&results, &result))
        return false;
    job->each_of = lists;
    job->item_extension = text_format(arena, ".%s", extension);
    job->path = job->args.items[count + 1];
    job->args = strings_tail(&job->args, count + 2);
    return true;
}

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
    const char *output = job_value_after(job, "-o");
    if (!output || strchr(output, *TEMP_OPEN))
        return;
    job->destination = output;
    job->args = strings_from(arena, job->args.items);
    vec_each (arg, &job->args)
        if (*arg == output)
            *arg = text_format(arena, TEMP_OPEN "final%zu.o" TEMP_CLOSE, position);
}

static bool has_understood_outputs(Arena *arena, Job *job)
{
    if (!job_runs_in_client(job)) {
        bool has_one_output = job_expands(job) || job->row->role == JOB_TRANSFORM;
        return has_one_output ? job->outputs.count == 1 : job->outputs.count >= 1;
    }
    if (job->row->role != JOB_HOST_LINK)
        return !job_expands(job);
    const char *linked = temp_named_by(arena, job_value_after(job, "-o"));
    vec_each (name, &job->outputs)
        if (text_ends_with(*name, ".ld") && !job->linker_script)
            job->linker_script = *name;
        else if (!linked || !text_equal(*name, linked))
            return false;
    return !job_expands(job);
}

static bool pass_unknown_through(const Job *job, Error *err)
{
    return pass_through(err, COUNTER_PASSTHROUGH_UNKNOWN_JOB, "a job of %s is not understood",
                        job->path);
}

bool jobs_from_list(Arena *arena, const JobList *list, const Policy *policy, Jobs *jobs, Error *err)
{
    Map seen = { .arena = arena };
    vec_each (command, &list->commands) {
        Job job = { .path = command->items[0], .args = strings_tail(command, 1) };
        bool is_foreach = text_equal(path_base(job.path), "llvm-foreach");
        if (is_foreach && !unwrap_foreach(arena, &job))
            return pass_unknown_through(&job, err);
        job.row = row_for(&job, policy);
        if (!job.row)
            return pass_unknown_through(&job, err);
        if (job.row->role == JOB_COMPILE_WRAPPER)
            redirect_final_output(arena, &job, jobs->count);
        if (job.row == &gpu_compile_job)
            job.args = dpcpp_without_front_end_paths(arena, &job.args);
        find_files(arena, &job, &seen);
        if (!has_understood_outputs(arena, &job))
            return pass_through(err, COUNTER_PASSTHROUGH_SIDE_FILES, "%s writes other files",
                                job.path);
        vec_push(arena, jobs, job);
    }
    return true;
}

bool jobs_have_device_link(const Jobs *jobs)
{
    vec_each (job, jobs)
        if (!job_runs_in_client(job) || job->row->starts_device_tools)
            return true;
    return false;
}
