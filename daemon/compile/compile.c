#include "daemon/compile/compile.h"

#include "base/files.h"
#include "daemon/graph/dpcpp.h"
#include "daemon/request/client_paths.h"

#include <sys/stat.h>

static const char *value_after(const Job *job, const char *flag)
{
    const char **value = job_value_after(job, flag);
    return value ? *value : NULL;
}

static bool are_same(const char *a, const char *b)
{
    return a && b ? text_equal(a, b) : a == b;
}

/* Passes may run in any order only if they share no temporary file but the header and the footer.
 * Each names both, so it has just one more: its output. */
static bool is_pass(Arena *arena, const Compile *compile, const Job *job)
{
    const char *output = temp_named_by(arena, value_after(job, "-o"));
    /* -grecord-command-line would record our -### in the debug info. */
    vec_each (arg, &job->args)
        if (strstr(*arg, "-###"))
            return false;
    return dpcpp_is_compiler(path_base(job->path)) && strings_contain(&job->args, "-cc1") && output
        && strings_contain(&job->outputs, output) && job->inputs.count + job->outputs.count == 3
        && text_equal(job->args.items[job->args.count - 1], compile->source)
        && are_same(value_after(job, "-dependency-file"), compile->dependency_file);
}

static bool writes_header_and_footer(Arena *arena, const Compile *compile, const Job *job)
{
    return are_same(temp_named_by(arena, job_option(job, "-fsycl-int-header=")), compile->header)
        && are_same(temp_named_by(arena, job_option(job, "-fsycl-int-footer=")), compile->footer);
}

static bool read_host_pass(Arena *arena, const Job *host, Compile *compile)
{
    compile->header = temp_named_by(arena, value_after(host, "-include-internal-header"));
    compile->footer = temp_named_by(arena, value_after(host, "-include-internal-footer"));
    compile->unique_prefix = job_option(host, "-fsycl-unique-prefix=");
    compile->dependency_file = value_after(host, "-dependency-file");
    if (!compile->header || !compile->footer || !compile->unique_prefix || !*compile->unique_prefix)
        return false;
    compile->source = host->args.items[host->args.count - 1];
    return !text_equal(compile->source, "-") && is_pass(arena, compile, host);
}

static bool read_jobs(Arena *arena, const Jobs *jobs, Compile *compile)
{
    if (jobs->count < 3)
        return false;
    Job *bundler = &jobs->items[jobs->count - 1];
    *compile = (Compile){ .passes = { jobs->items, bundler },
                          .host_pass = bundler - 1,
                          .bundler = bundler,
                          .object = job_option(bundler, "-output=") };
    if (!text_equal(path_base(bundler->path), "clang-offload-bundler") || !compile->object
        || !read_host_pass(arena, compile->host_pass, compile))
        return false;
    each_job (device, ((JobRange){ jobs->items, compile->host_pass }))
        if (!is_pass(arena, compile, device) || !writes_header_and_footer(arena, compile, device))
            return false;
    return true;
}

/* The client puts a new file in its place, where a pass would write into whatever is there. */
static bool check_dependency_file(Session *session, const Compile *compile, Error *err)
{
    const char *path = compile->dependency_file;
    if (!path)
        return true;
    if (strings_contain(&compile->host_pass->args, "-MV"))
        return pass_through(err, COUNTER_PASSTHROUGH_SIDE_FILES, "%s is not in make's syntax",
                            path);
    Arena *arena = session->arena;
    PathQuestion file = { .path = path, .look = LOOK_LINK };
    PathQuestion directory = { .path = path_directory(arena, path), .look = LOOK_STATUS };
    PathQuestions questions = { 0 };
    vec_push(arena, &questions, &file);
    vec_push(arena, &questions, &directory);
    if (!client_paths_examine(session, &questions, err))
        return false;
    bool is_plain =
        S_ISDIR(directory.metadata.mode) && (!file.metadata.mode || S_ISREG(file.metadata.mode));
    if (!is_plain || text_equal(path, "-") || text_equal(path, compile->object))
        return pass_through(err, COUNTER_PASSTHROUGH_SIDE_FILES, "%s is no plain file of its own",
                            path);
    return true;
}

bool compile_find(const Graph *graph, Compile *compile, Error *err)
{
    if (!read_jobs(graph->arena, &graph->jobs, compile))
        return pass_through(err, COUNTER_PASSTHROUGH_UNKNOWN_JOB,
                            "the compile's jobs have an unknown shape");
    return check_dependency_file(graph->session, compile, err);
}
