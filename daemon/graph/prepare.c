/* Turns the driver's commands into jobs that can be keyed. Each tool is found and identified,
 * the files that options name become inputs, and a path that cannot reach the output is left out
 * of the key. A shared daemon also checks here that no job reads a list of the client's making. */
#include "daemon/graph/prepare.h"

#include "base/files.h"
#include "base/program_search.h"
#include "daemon/request/client_files.h"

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
        return decline(err, COUNTER_PASS_DRIVER_ERROR, "cannot find %s", job->path);
    if (tool_is_wrapper_script(session, path))
        return tool_decline_wrapper(path, err);
    if (!tool_identify(session, job->row->tool, path, &job->prepared.tool, err))
        return false;
    map_put(&graph->tools, name, (void *)job->prepared.tool);
    return true;
}

/* sycl-post-link adds images of its own from these files of --device-lib-dir. */
static bool describe_library_folder(Graph *graph, const char *folder, const char **description,
                                    Error *err)
{
    Arena *arena = graph->arena;
    Strings names = directory_list(arena, folder), paths = { 0 };
    vec_each (name, &names)
        if (strstr(*name, "bfloat16") && text_ends_with(*name, ".bc"))
            vec_push(arena, &paths, path_join(arena, folder, *name));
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

static bool key_library_folder(Graph *graph, ToolJob *job, size_t position, Error *err)
{
    const char **arg = &job->args.items[position];
    const char *folder =
        policy_listed_path(graph->session->policy, strchr(*arg, '=') + 1, graph->arena);
    if (!folder)
        return decline(err, COUNTER_PASS_NOT_ALLOWED, "%s is in no toolchain of the shared daemon",
                       *arg);
    *arg = text_format(graph->arena, "--device-lib-dir=%s", folder);
    Disguise disguise = { .position = position };
    if (!describe_library_folder(graph, folder, &disguise.keyed_as, err))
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
            if (!key_library_folder(graph, job, i, err))
                return false;
        } else if (is_value || text_matches_any(arg, joined)) {
            vec_push(graph->arena, &job->disguises, (Disguise){ i, "" });
        }
    }
    return true;
}

static Content content_of(Segment segment, const char *name)
{
    const Job *producer = segment_producer(segment, name);
    if (!producer)
        return CONTENT_ANY;
    return job_expands(producer) || job_lists_members(producer) ? CONTENT_TABLE
                                                                : producer->row->outputs;
}

/* The job list comes from the client. Tables and lists name files, and the IR that clang compiles
 * can include them, so those must be ones that the daemon's own jobs made. */
static bool reads_only_own_lists(Arena *arena, Segment segment, const Job *job)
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
                && content_of(segment, *name) != needed)
                return false;
    }
    return true;
}

bool graph_prepare(Graph *graph, Segment segment, Error *err)
{
    each_job (job, segment) {
        if (job->is_done || !job->row->action)
            continue;
        ToolJob *prepared = &job->prepared;
        if (!identify_tool(graph, job, err)
            || !tool_job_add_user_options(graph->session, prepared, &job->args, err)
            || !hide_paths_from_key(graph, prepared, err))
            return false;
        if (graph->session->policy->confines_jobs
            && !reads_only_own_lists(graph->arena, segment, job))
            return decline(err, COUNTER_PASS_NOT_ALLOWED,
                           "the shared daemon does not run %s on such a file", job->path);
    }
    return true;
}
