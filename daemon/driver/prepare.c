/* Identifies each job's tool and the files that it names, so that its key holds no path. */
#include "base/files.h"
#include "base/program_search.h"
#include "daemon/driver/launch.h"
#include "daemon/request/policy.h"
#include "daemon/tools/intel_aot.h"

static bool identify_tool(Launch *launch, Job *job, Error *err)
{
    Session *session = launch->session;
    if ((job->prepared.tool = map_get(&launch->tools, job->path)))
        return true;
    const char *search_path = session_getenv(session, "PATH"), *cwd = session->request.cwd;
    const char *path = program_find(launch->arena, job->path, search_path, cwd);
    /* The driver found one of our shims, which would only count the same work again. */
    if (!path && program_is_syclink(launch->arena, path_join(launch->arena, cwd, job->path)))
        path = program_find(launch->arena, path_base(job->path), search_path, cwd);
    if (!path)
        return decline(err, COUNTER_PASS_DRIVER_ERROR, "cannot find %s", job->path);
    if (!tool_identify(session, job->row->tool, path, &job->prepared.tool, err))
        return false;
    map_put(&launch->tools, job->path, (void *)job->prepared.tool);
    return true;
}

/* sycl-post-link adds images of its own from these files of --device-lib-dir. */
static bool describe_library_folder(Launch *launch, const char *folder, const char **description,
                                    Error *err)
{
    Arena *arena = launch->arena;
    Strings names = directory_list(arena, folder), paths = { 0 };
    vec_each (name, &names)
        if (strstr(*name, "bfloat16") && text_ends_with(*name, ".bc"))
            vec_push(arena, &paths, path_join(arena, folder, *name));
    ClientFile *files;
    if (!client_files_identify(launch->session, &paths, &files, err))
        return false;
    Buffer text = { .arena = arena };
    for (const ClientFile *file = files; file < files + paths.count; file++)
        buffer_printf(&text, "%s=%s ", path_base(file->path),
                      file->blob ? digest_hex(&file->blob->id.digest).text : "");
    *description = buffer_text(&text);
    return true;
}

static bool hide_paths_from_key(Launch *launch, ToolJob *job, Error *err)
{
    /* The wrapper's IR has no debug info and includes nothing, so these never reach its object. */
    static const char *const joined[] = { "-fdebug-compilation-dir=*",
                                          "-fcoverage-compilation-dir=*", "-object-file-name=*",
                                          NULL };
    static const char *const separate[] = { "-resource-dir", "-dumpdir", "-dwarf-debug-flags",
                                            NULL };
    for (size_t i = 0; i < job->args.count; i++) {
        const char *arg = job->args.items[i], *folder = text_after(arg, "--device-lib-dir="),
                   *keyed_as = "";
        if (folder && !(folder = policy_listed_path(launch->session, folder)))
            return decline(err, COUNTER_PASS_NOT_ALLOWED,
                           "%s is in no toolchain of the shared daemon", arg);
        if (folder)
            job->args.items[i] = text_format(launch->arena, "--device-lib-dir=%s", folder);
        if (folder && !describe_library_folder(launch, folder, &keyed_as, err))
            return false;
        if (folder || text_matches_any(arg, joined)
            || (i && text_matches_any(job->args.items[i - 1], separate)))
            vec_push(launch->arena, &job->disguises, (Disguise){ i, keyed_as });
    }
    return true;
}

static const char *producer_program(Segment segment, const char *name)
{
    each_job (job, segment)
        if (strings_contain(&job->outputs, name))
            return job->row->kind == JOB_TRANSFORM || job->each_of
                        || strings_contain(&job->args, "-type=aoo")
                     ? "a table"
                     : job->row->program;
    return "";
}

/* The job list comes from the client. Tables and lists name files, and the IR that clang compiles
 * can include them, so for a shared daemon those must be ones that its own jobs made. */
static bool reads_only_own_lists(const Launch *launch, Segment segment, const Job *job)
{
    const char *program = job->row->program;
    const char *source = text_equal(program, "clang-offload-wrapper") ? "a table"
                       : text_equal(program, "clang") || text_equal(program, "llc")
                           ? "clang-offload-wrapper"
                           : NULL;
    vec_each (arg, &job->args) {
        Strings names = { 0 };
        arg_temps(launch->arena, *arg, &names);
        const char *needed = **arg == '@' ? "a table" : source;
        if (**arg == '@' && !names.count)
            return false;
        vec_each (name, &names)
            if (needed && !strings_contain(&job->outputs, *name)
                && !text_equal(producer_program(segment, *name), needed))
                return false;
    }
    return !(source && job->prepared.inputs.count)
        && !(job->each_of && (source || job_option(job, "@")));
}

bool launch_prepare_jobs(Launch *launch, Segment segment, Error *err)
{
    each_job (job, segment) {
        if (job->is_done || !job->row->tool)
            continue;
        ToolJob *prepared = &job->prepared;
        if (!identify_tool(launch, job, err)
            || !tool_job_add_user_options(launch->session, prepared, &job->args, err)
            || !hide_paths_from_key(launch, prepared, err))
            return false;
        if (launch->session->services->is_shared && !reads_only_own_lists(launch, segment, job))
            return decline(err, COUNTER_PASS_NOT_ALLOWED,
                           "the shared daemon does not run %s on such a file", job->path);
        prepared->depends_on_host_cpu =
            job->row->tool == &opencl_aot_tool && opencl_aot_uses_host_cpu(&job->args);
    }
    return true;
}
