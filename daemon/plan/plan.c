#include "daemon/plan/plan.h"

#include "base/files.h"
#include "daemon/exec/tool.h"
#include "daemon/plan/answers.h"
#include "daemon/plan/graph_builder.h"

typedef struct {
    const Invocation *invocation;
    Session *session;
    Arena *arena;
    Prefetch *prefetch;
    Plan *plan;
} Planner;

/* We do the work of some tools ourselves, such as file-table-tform, which would skip their
 * wrappers. */
static bool check_no_scripts(const Planner *planner, const JobList *list, Error *err)
{
    Strings programs = { 0 };
    for (size_t i = 0; i < list->commands.count; i++)
        if (!job_runs_in_client(&planner->plan->jobs.items[i]))
            strings_add_once(planner->arena, &programs, list->commands.items[i].items[0]);
    vec_each (program, &programs) {
        const char *path = path_join(planner->arena, planner->session->request.cwd, *program);
        if (tool_is_wrapper_script(planner->session, path))
            return tool_pass_wrapper_through(path, err);
    }
    return true;
}

static bool take_jobs(Planner *planner, const DriverAnswer *answer, Error *err)
{
    planner->plan->warnings = answer->list.warnings;
    Jobs *jobs = &planner->plan->jobs;
    if (!jobs_from_list(planner->arena, &answer->list, planner->session->policy, jobs, err))
        return false;
    /* Under -fno-sycl-rdc, only the plan tells whether a compile links too. */
    bool may_compile =
        planner->invocation->is_compile || strings_contain(&planner->invocation->args, "-c");
    if (!may_compile && !jobs_have_device_link(jobs))
        return pass_through(err, COUNTER_PASSTHROUGH_NO_DEVICE_LINK, "no device link");
    return check_no_scripts(planner, &answer->list, err);
}

static bool ask(Question *question, Probe *probe, Error *err)
{
    Planner *planner = question->context;
    if (!planner->invocation->is_compile)
        prefetch_begin(planner->prefetch, planner->invocation);
    if (!probe_driver(planner->invocation, probe, err) || !take_jobs(planner, &probe->answer, err))
        return false;
    planner->plan->was_asked_unobserved = !probe->is_observed;
    /* A compile's job list has names in it that must be new each time. */
    vec_each (job, &planner->plan->jobs)
        if (job->row->role == JOB_IN_CLIENT)
            return true;
    vec_each (job, &planner->plan->jobs)
        strings_append(planner->arena, &question->input_names, &job->args);
    return true;
}

bool plan_get(const Invocation *invocation, Bundles *bundles, Prefetch *prefetch, Plan *plan,
              Error *err)
{
    Planner planner = { invocation, invocation->session, invocation->arena, prefetch, plan };
    Question question = { invocation, bundles, ask, .context = &planner };
    DriverAnswer answer;
    if (!answer_find(&question, &answer, err))
        return false;
    /* A new answer has been taken already, so that a useless one is not remembered. */
    if (!plan->jobs.count && !take_jobs(&planner, &answer, err))
        return false;
    snapshot_change_environment(invocation->session, &answer.env_changes);
    return true;
}
