/* The host code is in what the bundler is given, in what the link's own compiles write, and in the
 * other files that the linker is given by their paths. That includes all that was compiled with
 * -fsycl, and so each file that can name one of the link's kernels by its type. */
#include "daemon/link/host_code.h"

#include "base/files.h"

static bool may_be_object(const char *previous, const char *arg)
{
    static const char *const take_value[] = { "-o",
                                              "-m",
                                              "-z",
                                              "-u",
                                              "-h",
                                              "-T",
                                              "-Map",
                                              "-rpath",
                                              "-rpath-link",
                                              "-soname",
                                              "--version-script",
                                              NULL };
    if (*arg == '-' || strchr(arg, *TEMP_OPEN) || text_matches_any(previous, take_value))
        return false;
    return !text_ends_with(arg, ".so") && !strstr(path_base(arg), ".so.");
}

/* These two return why some of the host code cannot be found, or NULL. */
static const char *add_linker_inputs(Arena *arena, const Job *linker, Strings *paths)
{
    if (linker->row->role != JOB_HOST_LINK)
        return "the host code is linked later";
    const char *previous = "";
    vec_each (arg, &linker->args) {
        if (may_be_object(previous, *arg)) {
            if (**arg == '@')
                return text_format(arena, "the linker reads more inputs from %s", *arg + 1);
            vec_push(arena, paths, *arg);
        }
        previous = *arg;
    }
    return NULL;
}

static const char *add_compiled_objects(const Host *host, const Job *linker, Strings *paths)
{
    Segment all = graph_from(host->graph, host->graph->jobs.items);
    each_job (job, all) {
        if (job->row->role != JOB_IN_CLIENT)
            continue;
        vec_each (name, &job->outputs) {
            if (!text_ends_with(*name, ".o") && !strings_contain(&linker->inputs, *name))
                continue;
            if (!map_get(&host->in_client, *name))
                return "some host code is compiled later";
            vec_push(host->arena, paths,
                     path_join(host->arena, host->invocation->temp_folder, *name));
        }
    }
    return NULL;
}

bool host_code_may_see_images(Host *host, const char **why, Error *err)
{
    const Jobs *jobs = &host->graph->jobs;
    const Job *linker = &jobs->items[jobs->count - 1];
    Strings paths = { 0 };
    vec_each (job, jobs)
        if (job->row->role == JOB_UNBUNDLE && !job->inputs.count && job_option(job, "-input="))
            vec_push(host->arena, &paths, job_option(job, "-input="));
    *why = add_linker_inputs(host->arena, linker, &paths);
    if (!*why)
        *why = add_compiled_objects(host, linker, &paths);
    if (*why)
        return true;
    if (!bundles_load(host->bundles, &paths, err))
        return false;
    vec_each (path, &paths) {
        if (!bundles_get(host->bundles, *path)->uses_kernel_bundles)
            continue;
        bool is_compiled = text_starts_with(*path, host->invocation->temp_folder);
        *why = text_format(host->arena, "%s may use kernel bundles",
                           is_compiled ? "a source file" : *path);
        break;
    }
    return true;
}
