#include "daemon/plan/plan.h"

#include "base/files.h"
#include "daemon/exec/tool.h"
#include "daemon/plan/answers.h"
#include "daemon/plan/graph_builder.h"

/* We do the work of some tools ourselves, such as file-table-tform, which would skip their
 * wrappers. */
static bool check_no_scripts(const ClientSide *client, const JobList *list, Error *err)
{
    Strings programs = { 0 };
    for (size_t i = 0; i < list->commands.count; i++)
        if (!job_runs_in_client(&client->graph->jobs.items[i]))
            strings_add_once(client->arena, &programs, list->commands.items[i].items[0]);
    vec_each (program, &programs) {
        const char *path = path_join(client->arena, client->session->request.cwd, *program);
        if (tool_is_wrapper_script(client->session, path))
            return tool_pass_wrapper_through(path, err);
    }
    return true;
}

static bool take_jobs(ClientSide *client, const DriverAnswer *answer, Error *err)
{
    client->warnings = answer->list.warnings;
    Jobs *jobs = &client->graph->jobs;
    if (!jobs_from_list(client->arena, &answer->list, client->session->policy, jobs, err))
        return false;
    /* Under -fno-sycl-rdc, only the plan tells whether a compile links too. */
    bool may_compile = client->session->request.is_compile || strings_contain(&client->args, "-c");
    if (!may_compile && !jobs_have_device_link(jobs))
        return pass_through(err, COUNTER_PASSTHROUGH_NO_DEVICE_LINK, "no device link");
    return check_no_scripts(client, &answer->list, err);
}

static bool ask(Question *question, Probe *probe, Error *err)
{
    ClientSide *client = question->client;
    if (!client->session->request.is_compile)
        prefetch_begin(question->context, client);
    if (!probe_driver(client, probe, err) || !take_jobs(client, &probe->answer, err))
        return false;
    client->was_asked_unobserved = !probe->is_observed;
    /* A compile's job list has names in it that must be new each time. */
    vec_each (job, &client->graph->jobs)
        if (job->row->role == JOB_IN_CLIENT)
            return true;
    vec_each (job, &client->graph->jobs)
        strings_append(client->arena, &question->input_names, &job->args);
    return true;
}

bool plan_get(ClientSide *client, Prefetch *prefetch, Error *err)
{
    Question question = { client, ask, .context = prefetch };
    DriverAnswer answer;
    if (!answer_find(&question, &answer, err))
        return false;
    /* A new answer has been taken already, so that a useless one is not remembered. */
    if (!client->graph->jobs.count && !take_jobs(client, &answer, err))
        return false;
    snapshot_change_environment(client->session, &answer.env_changes);
    return true;
}
