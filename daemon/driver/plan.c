/* Asking the driver takes half a second on a large link, so its answer is remembered, with a digest
 * of the conditions under which it holds. */
#include "base/files.h"
#include "base/program_search.h"
#include "daemon/driver/head_start.h"
#include "daemon/server/client_jobs.h"

#include <fnmatch.h>

/* Wide patterns, rather than the whole environment, which differs for every make and CI job. */
static bool can_steer_driver(const char *name)
{
    static const char *const unrelated[] = { "SYCLINK_*", "MAKEFLAGS", "MFLAGS", "CARGO_MAKEFLAGS",
                                             NULL };
    static const char *const patterns[] = {
        "*PATH*", "*FLAGS*",  "*OPTIONS*", "*CFG*",   "*CONFIG*",
        "*ROOT*", "*PREFIX*", "*INTEL*",   "*CLANG*", "*LLVM*",
        "*SYCL*", "*ONEAPI*", "*BUNDLE*",  "*COLOR*", "CC*",
        "IC*",    "GCC*",     "GXX*",      "LD_*",    "CUDA*",
        "ROCM*",  "HIP*",     "RC_*",      "AS_*",    "SOURCE_DATE_EPOCH",
        "HOME"
    };
    for (size_t i = 0; i < COUNT_OF(patterns); i++)
        if (fnmatch(patterns[i], name, 0) == 0)
            return !text_matches_any(name, unrelated);
    return false;
}

static Digest plan_key(const Launch *launch)
{
    const Session *session = launch->session;
    Strings variables = { 0 };
    vec_each (variable, &session->request.env)
        if (can_steer_driver(arena_copy(launch->arena, *variable, strcspn(*variable, "="))))
            vec_push(launch->arena, &variables, *variable);
    strings_sort(&variables);
    Key key = key_start(launch->arena, session->algorithm, "plan");
    key_own_code(&key);
    key_number(&key, "user", session->user);
    key_text(&key, "compiler", launch->compiler);
    key_text(&key, "folder", session->request.cwd);
    key_strings(&key, "args", &launch->args);
    key_strings(&key, "variables", &variables);
    return key_finish(&key);
}

static void add_folder(Arena *arena, Strings *paths, const char *file, int levels)
{
    while (levels--)
        strings_add_once(arena, paths, file = path_directory(arena, file));
}

/* The driver, its settings, the programs that it would find, and the folders in which it looks
 * for GCC and the device libraries. */
static Strings toolchain_paths(const Launch *launch)
{
    Arena *arena = launch->arena;
    const JobList *list = &launch->list;
    Strings paths = strings_of(arena, launch->compiler, list->installed_dir,
                               path_join(arena, list->installed_dir, ".."),
                               path_join(arena, list->installed_dir, "clang"));
    strings_append(arena, &paths, &list->config_files);
    Strings programs = strings_of(arena, "g++", "gcc");
    vec_each (job, &launch->jobs) {
        strings_add_once(arena, &paths, job->path);
        strings_add_once(arena, &programs, path_base(job->path));
        vec_each (arg, &job->args)
            if (**arg == '/' && text_starts_with(path_base(*arg), "crtbegin"))
                add_folder(arena, &paths, *arg, 2);
            else if (**arg == '/' && text_starts_with(path_base(*arg), "libsycl-"))
                add_folder(arena, &paths, *arg, 1);
    }
    const Session *session = launch->session;
    Strings folders = path_list(arena, session_getenv(session, "PATH"), session->request.cwd);
    Strings more = path_list(arena, session_getenv(session, "COMPILER_PATH"), session->request.cwd);
    strings_append(arena, &folders, &more);
    for (size_t i = 0; i < launch->args.count; i++) {
        const char *folder = text_after(launch->args.items[i], "-B");
        if (folder && (*folder || (folder = launch->args.items[i + 1])))
            vec_push(arena, &folders, folder);
    }
    vec_each (folder, &folders)
        vec_each (program, &programs)
            vec_push(arena, &paths, path_join(arena, *folder, *program));
    return paths;
}

static bool digest_conditions(Launch *launch, Digest *digest, bool *is_settled, Error *err)
{
    Digest inputs;
    if (!launch_digest_inputs(launch, &launch->list.config_files, &inputs, err))
        return false;
    Key key = key_start(launch->arena, launch->session->algorithm, "conditions");
    key_digest(&key, "inputs", &inputs);
    Strings paths = toolchain_paths(launch);
    *is_settled = true;
    vec_each (path, &paths) {
        FileStamp stamp =
            file_stamp_at(path_join(launch->arena, launch->session->request.cwd, *path));
        *is_settled &= !file_stamp_is_fresh(&stamp);
        key_bytes(&key, "", (Bytes){ (const char *)&stamp, sizeof stamp });
    }
    *digest = key_finish(&key);
    return true;
}

static bool recall(Launch *launch, const Digest *key, bool *found, Error *err)
{
    Record record;
    *found = false;
    if (!store_get(launch->session->services->store, key, launch->arena, &record))
        return true;
    Reader in = { .rest = record.facts };
    Digest then = get_digest(&in), now;
    launch->list = get_job_list(&in, launch->arena);
    bool is_settled;
    if (!jobs_from_list(launch->arena, &launch->list, launch->session->services->is_shared,
                        &launch->jobs, err)
        || !digest_conditions(launch, &now, &is_settled, err))
        return false;
    *found = digest_equal(&then, &now);
    return true;
}

static bool ask_driver(Launch *launch, Error *err)
{
    Strings flag = strings_of(launch->arena, "-###");
    int status;
    Bytes printed;
    launch->head_start = head_start_begin(launch);
    preload_start(&launch->preload, launch->session, launch->compiler);
    if (!client_probe(launch->session, &flag, &status, &printed, err))
        return false;
    if (status != 0 || !job_list_parse(printed, launch->temp_folder, launch->arena, &launch->list)
        || strstr(launch->list.warnings, "error: "))
        return decline(err, COUNTER_PASS_DRIVER_ERROR, "the driver gave no job list");
    launch->jobs = (Jobs){ 0 };
    return jobs_from_list(launch->arena, &launch->list, launch->session->services->is_shared,
                          &launch->jobs, err);
}

static bool remember(Launch *launch, const Digest *key, const Digest *inputs_before, Error *err)
{
    /* A compile's job list has names in it that must be new each time. */
    vec_each (job, &launch->jobs)
        if (job_is_compile(job))
            return true;
    Digest inputs_after, conditions;
    bool is_settled;
    launch->bundles = (Map){ .arena = launch->arena };
    if (!launch_digest_inputs(launch, &(Strings){ 0 }, &inputs_after, err)
        || !digest_conditions(launch, &conditions, &is_settled, err))
        return false;
    if (!is_settled || !digest_equal(inputs_before, &inputs_after))
        return true;
    Buffer facts = { .arena = launch->arena };
    put_digest(&facts, &conditions);
    put_job_list(&facts, &launch->list);
    store_put(launch->session->services->store, key, &(Record){ .facts = buffer_bytes(&facts) },
              &(Strings){ 0 });
    return true;
}

bool launch_get_plan(Launch *launch, Error *err)
{
    Digest key = plan_key(launch), inputs;
    bool found;
    if (!recall(launch, &key, &found, err))
        return false;
    session_count(launch->session, found ? COUNTER_PLANS_REUSED : COUNTER_PLANS_ASKED, 1);
    return found
        || (launch_digest_inputs(launch, &(Strings){ 0 }, &inputs, err) && ask_driver(launch, err)
            && remember(launch, &key, &inputs, err));
}
