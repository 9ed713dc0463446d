#include "daemon/compile/compile.h"

#include "base/files.h"
#include "base/program_search.h"
#include "daemon/graph/dpcpp.h"
#include "daemon/request/client_paths.h"

#include <sys/stat.h>

#define PREFIX_OPTION "-fsycl-unique-prefix="

/* Their other files are observed. */
static const ToolKind compiler_kind = { .name = "compiler" }, packer_kind = { .name = "packer" };

static bool are_same(const char *a, const char *b)
{
    return a && b ? text_equal(a, b) : a == b;
}

size_t compile_pass_count(const Compile *compile)
{
    size_t devices = (size_t)(compile->device_passes.end - compile->device_passes.first);
    return devices + (compile->host_pass != NULL);
}

Job *compile_pass(const Compile *compile, size_t index)
{
    Job *pass = compile->device_passes.first + index;
    return pass < compile->device_passes.end ? pass : compile->host_pass;
}

bool compile_uses_pch(const Compile *compile)
{
    each_job (job, compile->jobs)
        if (strings_contain(&job->args, "-include-pch"))
            return true;
    return false;
}

const char *compile_output_of(Arena *arena, const Job *job)
{
    return temp_named_by(arena, job_value_after(job, "-o"));
}

/* Finding the jobs. */

static const char *header_written_by(Arena *arena, const Job *job)
{
    return temp_named_by(arena, job_option(job, "-fsycl-int-header="));
}

static const char *pch_part_read_by(Arena *arena, const Job *job)
{
    return temp_named_by(arena, job_value_after(job, "-include-pch"));
}

/* Passes may run in any order only if they share no temporary file but those that we know. */
static bool is_pass(Arena *arena, const Compile *compile, const Job *job)
{
    /* A precompiled header records the files that it was made of, as we have arranged them. */
    if (strings_contain(&job->args, "-emit-pch"))
        return false;
    /* -grecord-command-line would record our -### in the debug info. */
    vec_each (arg, &job->args)
        if (strstr(*arg, "-###"))
            return false;
    bool embeds = job == compile->host_pass && compile->packager;
    const char *output = compile_output_of(arena, job);
    size_t temporary_files =
        2 + (size_t)embeds + (output != NULL) + (pch_part_read_by(arena, job) != NULL);
    return text_equal(job->path, compile->jobs.first->path)
        && dpcpp_is_compiler(path_base(job->path)) && strings_contain(&job->args, "-cc1")
        && (output ? strings_contain(&job->outputs, output) : embeds)
        && job->inputs.count + job->outputs.count == temporary_files
        && text_equal(job->args.items[job->args.count - 1], compile->source)
        && are_same(job_option(job, PREFIX_OPTION), compile->drivers_prefix)
        && are_same(job_value_after(job, "-dependency-file"), compile->dependency_file);
}

static const char *footer_written_by(Arena *arena, const Job *job)
{
    return temp_named_by(arena, job_option(job, "-fsycl-int-footer="));
}

/* Takes from the first device pass what all passes must agree on. */
static bool read_device_passes(Arena *arena, Compile *compile)
{
    const Job *first = compile->device_passes.first;
    compile->header = header_written_by(arena, first);
    compile->footer = footer_written_by(arena, first);
    compile->unique_prefix = compile->drivers_prefix = job_option(first, PREFIX_OPTION);
    compile->dependency_file = job_value_after(first, "-dependency-file");
    compile->source = first->args.items[first->args.count - 1];
    if (!compile->footer || !compile->drivers_prefix || !*compile->drivers_prefix
        || text_equal(compile->source, "-"))
        return false;
    each_job (device, compile->device_passes)
        if (!is_pass(arena, compile, device)
            || !are_same(header_written_by(arena, device), compile->header)
            || !are_same(footer_written_by(arena, device), compile->footer))
            return false;
    return true;
}

static bool read_host_pass(Arena *arena, Compile *compile)
{
    const Job *host = compile->host_pass;
    const char *header = temp_named_by(arena, job_value_after(host, "-include-internal-header"));
    const char *footer = temp_named_by(arena, job_value_after(host, "-include-internal-footer"));
    if (!compile_output_of(arena, host))
        compile->object = job_value_after(host, "-o");
    return are_same(header, compile->header) && are_same(footer, compile->footer)
        && is_pass(arena, compile, host);
}

/* Whether the job reads the outputs of the first `count` passes, and no other temporary file. */
static bool reads_passes(Arena *arena, const Compile *compile, const Job *job, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        const char *output = compile_output_of(arena, compile_pass(compile, i));
        if (!output || !strings_contain(&job->inputs, output))
            return false;
    }
    return job->inputs.count == count;
}

static bool is_embedded(Arena *arena, const Compile *compile)
{
    const char *package = compile_output_of(arena, compile->packager);
    const char *embedded =
        temp_named_by(arena, job_option(compile->host_pass, "-fembed-offload-object="));
    return package && are_same(package, embedded) && compile->packager->outputs.count == 1
        && reads_passes(arena, compile, compile->packager, compile_pass_count(compile) - 1);
}

static bool read_jobs(Arena *arena, JobRange rest, Compile *compile)
{
    static const char *const packagers[] = { "clang-offload-packager", "llvm-offload-binary",
                                             NULL };
    const char *header = header_written_by(arena, rest.first);
    if (!header)
        return false;
    Job *next = rest.first + 1;
    *compile = (Compile){ .jobs = { rest.first, next }, .device_passes = { rest.first, next } };
    /* An earlier job has named the header, so the host pass has been. */
    if (strings_contain(&rest.first->inputs, header))
        return read_device_passes(arena, compile);
    while (next < rest.end && header_written_by(arena, next))
        next++;
    compile->device_passes.end = next;
    if (next < rest.end && text_matches_any(path_base(next->path), packagers))
        compile->packager = next++;
    if (next == rest.end)
        return false;
    compile->host_pass = next++;
    compile->jobs.end = next;
    if (!read_device_passes(arena, compile) || !read_host_pass(arena, compile))
        return false;
    if (next < rest.end && text_equal(path_base(next->path), "clang-offload-bundler")
        && !next->outputs.count && !compile->packager
        && reads_passes(arena, compile, next, compile_pass_count(compile))) {
        compile->bundler = compile->jobs.end++;
        compile->object = job_option(compile->bundler, "-output=");
        return compile->object != NULL;
    }
    return !compile->packager || is_embedded(arena, compile);
}

/* The client puts a new file in its place, where a job would write into whatever is there. */
static bool check_plain_file(Session *session, const char *path, Error *err)
{
    if (!path)
        return true;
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
    return (is_plain && !text_equal(path, "-"))
        || pass_through(err, COUNTER_PASSTHROUGH_SIDE_FILES, "%s is no plain file", path);
}

static bool check_outputs(Session *session, const Compile *compile, Error *err)
{
    const char *path = compile->dependency_file;
    if (path
        && (strings_contain(&compile->jobs.first->args, "-MV") || are_same(path, compile->object)))
        return pass_through(err, COUNTER_PASSTHROUGH_SIDE_FILES,
                            "%s is no file of its own in make's syntax", path);
    return check_plain_file(session, path, err) && check_plain_file(session, compile->object, err);
}

/* The observer would stop such a pass when it writes, which is near its end. */
static bool check_side_files(const Compile *compile, Error *err)
{
    static const char *const write_files[] = {
        "-split-dwarf-output",        "-stack-usage-file",    "-opt-record-file",
        "-serialize-diagnostic-file", "-stats-file=*",        "-coverage-notes-file*",
        "-fthin-link-bitcode=*",      "-header-include-file", NULL
    };
    each_job (job, compile->jobs) {
        const char *flag = strings_find_match(&job->args, write_files);
        if (flag)
            return pass_through(err, COUNTER_PASSTHROUGH_SIDE_FILES,
                                "a pass writes a file of its own, for %s", flag);
    }
    return true;
}

static bool identify(Session *session, const ToolKind *kind, const Job *job, const Tool **tool,
                     Error *err)
{
    const char *path = program_find(session->arena, job->path, session_getenv(session, "PATH"),
                                    session->request.cwd);
    if (!path || !program_is_compiled(path))
        return tool_pass_wrapper_through(job->path, err);
    return tool_identify(session, kind, path, tool, err);
}

bool compile_find(const Graph *graph, Job *first, Compile *compile, Error *err)
{
    if (!read_jobs(graph->arena, graph_from(graph, first), compile))
        return pass_through(err, COUNTER_PASSTHROUGH_UNKNOWN_JOB,
                            "the compile's jobs have an unknown shape");
    const Job *packing = compile->packager ? compile->packager : compile->bundler;
    return check_side_files(compile, err) && check_outputs(graph->session, compile, err)
        && identify(graph->session, &compiler_kind, first, &compile->compiler, err)
        && (!packing || identify(graph->session, &packer_kind, packing, &compile->packer, err));
}

/* Their commands. */

Strings compile_pass_command(Arena *arena, const Compile *compile, const Job *pass,
                             const char *directory)
{
    Map paths = { .arena = arena };
    map_put(&paths, compile->header, (void *)path_join(arena, directory, PASS_HEADER));
    map_put(&paths, compile->footer, (void *)path_join(arena, directory, PASS_FOOTER));
    if (compile->packager)
        map_put(&paths, compile->packager->outputs.items[0],
                (void *)path_join(arena, directory, PASS_DEVICE_CODE));
    const char *pch_part = pch_part_read_by(arena, pass);
    if (pch_part)
        map_put(&paths, pch_part, (void *)path_join(arena, compile->pch_directory, pch_part));
    Strings words = strings_of(arena, pass->path);
    vec_each (arg, &pass->args) {
        const char *word, *flag = words.items[words.count - 1];
        if (text_equal(flag, "-o"))
            word = path_join(arena, directory, PASS_OUTPUT);
        else if (text_equal(flag, "-dependency-file"))
            word = path_join(arena, directory, PASS_DEPENDENCIES);
        else if (are_same(text_after(*arg, PREFIX_OPTION), compile->drivers_prefix))
            word = text_format(arena, PREFIX_OPTION "%s", compile->unique_prefix);
        else
            word = arg_with_temps_named(arena, *arg, temp_name_in_map, &paths);
        vec_push(arena, &words, word);
    }
    if (pass != compile->host_pass)
        return words;
    /* Debug info names the header and the footer, and must not show where the pass has run. */
    vec_push(arena, &words,
             text_format(arena, "-fdebug-prefix-map=%s=" STABLE_DIRECTORY, directory));
    if (compile->remapped_path) {
        vec_push(arena, &words, "-remap-file");
        vec_push(arena, &words,
                 text_format(arena, "%s;%s/" PASS_REMAPPED, compile->remapped_path, directory));
    }
    return words;
}

ToolJob compile_packing_job(Session *session, const Compile *compile, const Blobs *outputs)
{
    Arena *arena = session->arena;
    ToolJob job = { .tool = compile->packer,
                    .outputs = strings_of(arena, PASS_OUTPUT),
                    .required_output = PASS_OUTPUT };
    const Job *packing = compile->packager ? compile->packager : compile->bundler;
    Map names = { .arena = arena };
    for (size_t i = 0; i < packing->inputs.count; i++) {
        const char *output = compile_output_of(arena, compile_pass(compile, i));
        const char *name = text_format(arena, "in%zu%s", i, path_extension(output));
        map_put(&names, output, (void *)name);
        if (i < outputs->count)
            tool_job_add_input(session, &job, name, outputs->items[i]);
    }
    if (compile->packager)
        map_put(&names, packing->outputs.items[0], PASS_OUTPUT);
    vec_each (arg, &packing->args)
        vec_push(arena, &job.args,
                 text_starts_with(*arg, "-output=")
                     ? "-output=" PASS_OUTPUT
                     : arg_with_temps_named(arena, *arg, temp_name_in_map, &names));
    return job;
}

void compile_share_prefix(const Graph *graph, const Compile *compile)
{
    const char *drivers = text_format(graph->arena, PREFIX_OPTION "%s", compile->drivers_prefix);
    each_job (job, graph_from(graph, compile->jobs.end))
        vec_each (arg, &job->args)
            if (text_equal(*arg, drivers))
                *arg = text_format(graph->arena, PREFIX_OPTION "%s", compile->unique_prefix);
}

Digest compile_digest(Session *session, const Compile *compile)
{
    Compile stable = *compile;
    stable.pch_directory = STABLE_DIRECTORY;
    if (compile->host_pass)
        stable.unique_prefix = "";
    Key key = key_start(session->arena, session->algorithm, "commands");
    key_own_code(&key);
    /* Device code holds the absolute path of its source. */
    key_text(&key, "directory", session->request.cwd);
    key_digest(&key, "compiler", &compile->compiler->identity);
    for (size_t i = 0; i < compile_pass_count(compile); i++) {
        Strings words = compile_pass_command(session->arena, &stable, compile_pass(compile, i),
                                             STABLE_DIRECTORY);
        key_strings(&key, "pass", &words);
    }
    if (compile->packer) {
        ToolJob packing = compile_packing_job(session, compile, &(Blobs){ 0 });
        tool_job_add_to_key(&packing, &key);
    }
    key_text(&key, "remapped", compile->remapped_text ? compile->remapped_text : "");
    /* Objects or libraries of one source may be used together, and each needs its own prefix. */
    key_text(&key, "output", compile->object ? compile->object : session->report.output);
    return key_finish(&key);
}
