#include "daemon/graph/job_action.h"

#include "base/files.h"
#include "base/program_search.h"
#include "daemon/exec/tool_run.h"
#include "daemon/graph/spirv_names.h"
#include "daemon/program/module_ids.h"
#include "daemon/request/client_files.h"
#include "daemon/targets/aot_job.h"
#include "daemon/targets/aot_tools.h"

/* Turns the driver's commands into jobs that can be keyed. Each tool is found and identified,
 * the files that options name become inputs, and a path that cannot reach the output is left out
 * of the key. A shared daemon also checks here that no job reads a list of the client's making. */

static bool identify_tool(Graph *graph, Job *job, Error *err)
{
    Session *session = graph->session;
    /* One program can be two tools, as clang is for the host and for a GPU. */
    const char *name = text_format(graph->arena, "%s\n%s", job->row->tool->name, job->path);
    job->prepared.tool = map_get(&graph->tools, name);
    if (job->prepared.tool)
        return true;
    const char *search_path = session_getenv(session, "PATH"), *cwd = session->request.cwd;
    const char *path = program_find(graph->arena, job->path, search_path, cwd);
    /* The driver found one of our shims, which would only count the same work again. */
    if (!path && program_is_syclink(graph->arena, path_join(graph->arena, cwd, job->path)))
        path = program_find(graph->arena, path_base(job->path), search_path, cwd);
    if (!path)
        return pass_through(err, COUNTER_PASSTHROUGH_DRIVER_ERROR, "cannot find %s", job->path);
    if (tool_is_wrapper_script(session, path))
        return tool_pass_wrapper_through(path, err);
    if (!tool_identify(session, job->row->tool, path, &job->prepared.tool, err))
        return false;
    map_put(&graph->tools, name, (void *)job->prepared.tool);
    return true;
}

/* sycl-post-link adds images of its own from these files of --device-lib-dir. */
static bool describe_library_directory(Graph *graph, const char *directory,
                                       const char **description, Error *err)
{
    Arena *arena = graph->arena;
    Strings names = directory_list(arena, directory), paths = { 0 };
    vec_each (name, &names)
        if (strstr(*name, "bfloat16") && text_ends_with(*name, ".bc"))
            vec_push(arena, &paths, path_join(arena, directory, *name));
    ClientFile *files;
    if (!client_files_identify(graph->session, &paths, &files, err))
        return false;
    Buffer text = { .arena = arena };
    for (const ClientFile *file = files; file < files + paths.count; file++)
        buffer_printf(&text, "%s=%s ", path_base(file->path),
                      file->blob ? digest_hex(&file->blob->id.digest).text : "");
    *description = buffer_text(&text);
    return true;
}

static bool key_library_directory(Graph *graph, ToolJob *job, size_t position, Error *err)
{
    const char **arg = &job->args.items[position];
    const char *directory =
        policy_listed_path(graph->session->policy, strchr(*arg, '=') + 1, graph->arena);
    if (!directory)
        return pass_through(err, COUNTER_PASSTHROUGH_NOT_ALLOWED,
                            "%s is in no toolchain of the shared daemon", *arg);
    *arg = text_format(graph->arena, "--device-lib-dir=%s", directory);
    Disguise disguise = { .position = position };
    if (!describe_library_directory(graph, directory, &disguise.keyed_as, err))
        return false;
    vec_push(graph->arena, &job->disguises, disguise);
    return true;
}

static bool hide_paths_from_key(Graph *graph, ToolJob *job, Error *err)
{
    /* The wrapper's IR has no debug info and includes nothing, so these never reach its object. */
    static const char *const joined[] = { "-fdebug-compilation-dir=*",
                                          "-fcoverage-compilation-dir=*", "-object-file-name=*",
                                          NULL };
    static const char *const separate[] = { "-resource-dir", "-dumpdir", "-dwarf-debug-flags",
                                            NULL };
    for (size_t i = 0; i < job->args.count; i++) {
        const char *arg = job->args.items[i];
        bool is_value = i && text_matches_any(job->args.items[i - 1], separate);
        if (text_starts_with(arg, "--device-lib-dir=")) {
            if (!key_library_directory(graph, job, i, err))
                return false;
        } else if (is_value || text_matches_any(arg, joined)) {
            vec_push(graph->arena, &job->disguises, (Disguise){ i, "" });
        }
    }
    return true;
}

static Content content_of(JobRange range, const char *name)
{
    const Job *producer = range_producer(range, name);
    if (!producer)
        return CONTENT_ANY;
    return job_expands(producer) || job_lists_members(producer) ? CONTENT_TABLE
                                                                : producer->row->outputs;
}

/* The job list comes from the client. Tables and lists name files, and the IR that clang compiles
 * can include them, so those must be ones that the daemon's own jobs made. */
static bool reads_only_own_lists(Arena *arena, JobRange range, const Job *job)
{
    bool is_choosy = job->row->inputs != CONTENT_ANY;
    if (is_choosy && (job->prepared.inputs.count || job_expands(job)))
        return false;
    vec_each (arg, &job->args) {
        Strings names = { 0 };
        arg_temps(arena, *arg, &names);
        bool is_list = **arg == '@';
        if (is_list && (!names.count || job_expands(job)))
            return false;
        Content needed = is_list ? CONTENT_TABLE : job->row->inputs;
        vec_each (name, &names)
            if (needed != CONTENT_ANY && !strings_contain(&job->outputs, *name)
                && content_of(range, *name) != needed)
                return false;
    }
    return true;
}

bool graph_prepare(Graph *graph, JobRange range, Error *err)
{
    each_job (job, range) {
        if (job->is_done || !job->row->action)
            continue;
        ToolJob *prepared = &job->prepared;
        if (!identify_tool(graph, job, err)
            || !tool_job_add_user_options(graph->session, prepared, &job->args, err)
            || !hide_paths_from_key(graph, prepared, err))
            return false;
        if (graph->session->policy->confines_jobs
            && !reads_only_own_lists(graph->arena, range, job))
            return pass_through(err, COUNTER_PASSTHROUGH_NOT_ALLOWED,
                                "the shared daemon does not run %s on such a file", job->path);
    }
    return true;
}

static const char *output_name(Arena *arena, const Job *job, size_t position)
{
    return text_format(arena, "out%zu%s", position, path_extension(job->outputs.items[position]));
}

/* A tool runs several times where there are several targets, or archives. */
static const char *label_of_step(const Graph *graph, const Job *job)
{
    bool adds_libraries = job_links_only_needed(job);
    size_t alike = 0, place = 0;
    vec_each (other, &graph->jobs) {
        if (other->row == job->row && job_links_only_needed(other) == adds_libraries)
            alike++;
        if (other == job)
            place = alike;
    }
    const char *which = "";
    if (place && alike > 1)
        which = text_format(graph->arena, " (%zu of %zu)", place, alike);
    return text_format(graph->arena, "%s of %s%s%s", path_base(job->path), graph->label,
                       adds_libraries ? " with libraries" : "", which);
}

static const char *label_of(const Graph *graph, const Job *job)
{
    if (!job->item)
        return label_of_step(graph, job);
    const char *label = graph_value(graph, job->item)->label;
    return label ? label : text_format(graph->arena, "image %zu", job->item_number);
}

bool job_drops_module_ids(const Job *job)
{
    /* A file that an option names may hold more flags. */
    return job->row->role == JOB_TO_SPIRV && job_has_only_known_flags(job)
        && !job->prepared.inputs.count;
}

Action *job_action_create(const Graph *graph, const Job *job)
{
    Arena *arena = graph->arena;
    ToolJob tool_job = tool_job_copy(graph->session, &job->prepared);
    Map staged = { .arena = arena };
    for (size_t i = 0; i < job->inputs.count; i++) {
        const Value *input = graph_value(graph, job->inputs.items[i]);
        const char *name = text_format(arena, "in%zu%s", i, input->extension);
        map_put(&staged, job->inputs.items[i], (void *)name);
        value_files(graph->session, input, "", name, &tool_job.inputs);
    }
    if (job_drops_module_ids(job))
        vec_each (input, &tool_job.inputs)
            input->keyed_as = &module_ids_of(graph->session, input->blob)->rest;
    for (size_t i = 0; i < job->outputs.count; i++) {
        const char *name = output_name(arena, job, i);
        map_put(&staged, job->outputs.items[i], (void *)name);
        vec_push(arena, &tool_job.outputs, name);
    }
    vec_each (arg, &tool_job.args)
        *arg = arg_with_temps_named(arena, *arg, temp_name_in_map, &staged);
    if (job_lists_members(job)) {
        vec_push(arena, &tool_job.args, "-base-temp-dir=.");
        vec_push(arena, &tool_job.outputs, ".");
    }
    if (job->row->action == &aot_action)
        return aot_job_action(graph->session, label_of(graph, job), &tool_job);
    return tool_job_action(graph->session, job->row->action, label_of(graph, job), &tool_job);
}

bool job_has_intermediates(const Job *job)
{
    JobRole role = job->row->role;
    return role == JOB_LINK || role == JOB_POST_LINK || role == JOB_WRAP;
}

static bool renumber_names(Session *session, Blob **spirv, Error *err)
{
    LOCAL_ARENA(arena);
    Bytes content;
    if (!blob_read(session, *spirv, arena, &content, err))
        return false;
    *spirv = blob_from_bytes(session, spirv_renumber_names(session->arena, content));
    return true;
}

/* For NVIDIA and AMD, the driver gives sycl-post-link's table the ending of bitcode. */
static bool writes_table(const Job *job, const char *extension)
{
    if (job->row->role == JOB_POST_LINK)
        return !strings_contain(&job->args, "-ir-output-only");
    return job_lists_members(job) || text_equal(extension, ".table");
}

bool job_action_results(const Graph *graph, const Job *job, Row *results, Error *err)
{
    NamedBlobs files = tool_job_outputs(graph->session, job->action);
    for (size_t i = 0; i < job->outputs.count; i++) {
        const char *name = output_name(graph->arena, job, i), *extension = path_extension(name);
        Blob *blob = named_blob_find(&files, name);
        if (!blob)
            return pass_through(err, COUNTER_PASSTHROUGH_SIDE_FILES,
                                "%s wrote its output elsewhere", job->path);
        bool is_renumbered = graph->renumbers_names && job->row->role == JOB_TO_SPIRV;
        if (is_renumbered && !renumber_names(graph->session, &blob, err))
            return false;
        Value *value = value_of_blob(graph->arena, blob, extension);
        if (writes_table(job, extension)
            && !value_parse_table(graph->session, blob, &files, &value, err))
            return false;
        value->label = job->item ? job->action->label : NULL;
        vec_push(graph->arena, results, value);
    }
    return true;
}
