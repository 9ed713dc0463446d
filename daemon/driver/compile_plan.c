#include "daemon/driver/compile_plan.h"

#include "base/files.h"
#include "daemon/driver/dpcpp.h"
#include "daemon/driver/libspirv.h"
#include "daemon/driver/probe.h"
#include "daemon/request/client_paths.h"
#include "daemon/request/view.h"

#include <sys/stat.h>

const Job *compile_plan_host_pass(const CompilePlan *plan)
{
    return &plan->passes.items[plan->passes.count - 1];
}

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
 */
static bool is_pass(Arena *arena, const CompilePlan *plan, const Job *job)
{
    const char *output = temp_named_by(arena, value_after(job, "-o"));
    if (!dpcpp_is_compiler(path_base(job->path)) || !strings_contain(&job->args, "-cc1") || !output
        || !text_equal(job->args.items[job->args.count - 1], plan->source)
        || !are_same(value_after(job, "-dependency-file"), plan->dependency_file))
        return false;
    Strings temps = { 0 };
    vec_each (arg, &job->args) {
        /* Our question would end up in the object. */
        if (strstr(*arg, "-###"))
            return false;
        arg_temps(arena, *arg, &temps);
    }
    Strings known = strings_of(arena, output, plan->header, plan->footer);
    vec_each (name, &temps)
        if (!strings_contain(&known, *name))
            return false;
    return true;
}

static bool writes_header_and_footer(Arena *arena, const CompilePlan *plan, const Job *job)
{
    return are_same(temp_named_by(arena, job_option(job, "-fsycl-int-header=")), plan->header)
        && are_same(temp_named_by(arena, job_option(job, "-fsycl-int-footer=")), plan->footer);
}

static bool read_host_pass(Arena *arena, const Job *host, CompilePlan *plan)
{
    plan->header = temp_named_by(arena, value_after(host, "-include-internal-header"));
    plan->footer = temp_named_by(arena, value_after(host, "-include-internal-footer"));
    plan->unique_prefix = job_option(host, "-fsycl-unique-prefix=");
    plan->dependency_file = value_after(host, "-dependency-file");
    if (!plan->header || !plan->footer || !plan->unique_prefix || !*plan->unique_prefix)
        return false;
    plan->source = host->args.items[host->args.count - 1];
    return !text_equal(plan->source, "-") && is_pass(arena, plan, host);
}

static bool read_jobs(Arena *arena, const Commands *commands, CompilePlan *plan)
{
    vec_each (command, commands)
        vec_push(arena, &plan->passes,
                 (Job){ .row = &client_job,
                        .path = command->items[0],
                        .args = strings_tail(command, 1) });
    if (plan->passes.count < 3)
        return false;
    plan->bundler = plan->passes.items[--plan->passes.count];
    plan->object = job_option(&plan->bundler, "-output=");
    const Job *host = compile_plan_host_pass(plan);
    if (!text_equal(path_base(plan->bundler.path), "clang-offload-bundler") || !plan->object
        || !read_host_pass(arena, host, plan))
        return false;
    for (const Job *device = plan->passes.items; device < host; device++)
        if (!is_pass(arena, plan, device) || !writes_header_and_footer(arena, plan, device))
            return false;
    return true;
}

/* The driver gave its list into a file, so it has left out what it adds for a terminal. */
static void add_colours(const Invocation *invocation, CompilePlan *plan)
{
    const Session *session = invocation->session;
    if (!(session->request.flags & REQUEST_TERMINAL)
        || !dpcpp_colours_terminal(&invocation->args, &session->env))
        return;
    vec_each (pass, &plan->passes) {
        pass->args = strings_from(invocation->arena, pass->args.items);
        vec_push(invocation->arena, &pass->args, "-fcolor-diagnostics");
    }
}

/* The client puts a new file in its place, where a pass would write into whatever is there. */
static bool check_dependency_file(const Invocation *invocation, const CompilePlan *plan, Error *err)
{
    const char *path = plan->dependency_file;
    if (!path)
        return true;
    Arena *arena = invocation->arena;
    PathQuestion file = { .path = path, .look = LOOK_LINK };
    PathQuestion folder = { .path = path_directory(arena, path), .look = LOOK_STATUS };
    PathQuestions questions = { 0 };
    vec_push(arena, &questions, &file);
    vec_push(arena, &questions, &folder);
    if (!client_paths_examine(invocation->session, &questions, err))
        return false;
    bool is_plain = S_ISDIR(folder.facts.mode) && (!file.facts.mode || S_ISREG(file.facts.mode));
    if (!is_plain || text_equal(path, "-") || text_equal(path, plan->object))
        return decline(err, COUNTER_PASS_SIDE_FILES, "%s is no plain file of its own", path);
    return true;
}

bool compile_plan_get(const Invocation *invocation, CompilePlan *plan, Error *err)
{
    Probe probe;
    if (!probe_check_flags(&invocation->args, err) || !probe_driver(invocation, &probe, err))
        return false;
    *plan = (CompilePlan){ .warnings = probe.list.warnings };
    if (!probe.is_observed || probe.has_waiting_wrapper)
        return decline(err, COUNTER_PASS_WRAPPER, "the driver cannot be followed");
    if (!read_jobs(invocation->arena, &probe.list.commands, plan))
        return decline(err, COUNTER_PASS_UNKNOWN_JOB, "the compile's jobs have an unknown shape");
    view_change_environment(invocation->session, &probe.env_changes);
    add_colours(invocation, plan);
    return libspirv_find(invocation->session, &plan->passes, err)
        && check_dependency_file(invocation, plan, err);
}

typedef struct {
    const Invocation *invocation;
    const char *host_output; /* the temporary file's name */
    const char *host_object;
} Naming;

static const char *path_for(void *context, const char *name)
{
    const Naming *naming = context;
    if (naming->host_object && text_equal(name, naming->host_output))
        return naming->host_object;
    return path_join(naming->invocation->arena, naming->invocation->temp_folder, name);
}

Strings compile_plan_bundling(const Invocation *invocation, const CompilePlan *plan,
                              const char *host_object, const char *output)
{
    Arena *arena = invocation->arena;
    const char *host_output = temp_named_by(arena, value_after(compile_plan_host_pass(plan), "-o"));
    Naming naming = { invocation, host_output, host_object };
    Strings argv = strings_of(arena, plan->bundler.path);
    vec_each (arg, &plan->bundler.args) {
        if (text_starts_with(*arg, "-output="))
            vec_push(arena, &argv, text_format(arena, "-output=%s", output));
        else
            vec_push(arena, &argv, arg_with_temps_named(arena, *arg, path_for, &naming));
    }
    return argv;
}
