#include "daemon/frontend/launch.h"

#include "base/program_search.h"
#include "daemon/compile/compile_action.h"
#include "daemon/frontend/new_driver.h"
#include "daemon/frontend/old_driver.h"
#include "daemon/graph/evaluate.h"
#include "daemon/graph/graph_action.h"
#include "daemon/graph/job_action.h"
#include "daemon/graph/unbundle.h"
#include "daemon/plan/graph_builder.h"
#include "daemon/plan/plan.h"
#include "daemon/plan/probe.h"
#include "daemon/request/client_jobs.h"
#include "daemon/request/outcome.h"

#include <unistd.h>

typedef struct {
    Invocation invocation;
    LinkMode mode;
    bool serves_compiles; /* that come before the link */
    Bundles bundles;
    Graph graph;
    ClientSide client;
    const char *uncached; /* why the linker wrapper did device work without us, or NULL */
} Launch;

static bool is_all_ir(const Value *value)
{
    if (!value || value->blob)
        return value && value->is_ir;
    vec_each (row, &value->rows)
        if (!is_all_ir(row->items[0]))
            return false;
    return true;
}

/* Does at once the jobs that need no tool, so that the device link's key holds device code
 * alone. */
static bool take_shortcuts(Launch *launch, JobRange range, Error *err)
{
    Graph *graph = &launch->graph;
    each_job (job, range) {
        JobRole role = job->row->role;
        if (role == JOB_UNBUNDLE && !unbundle_if_sure(graph, &launch->bundles, job, err))
            return false;
        bool has_nothing_to_do = role == JOB_TO_IR && job->inputs.count == 1
                              && is_all_ir(graph_value(graph, job->inputs.items[0]));
        if (has_nothing_to_do && !graph_evaluate(graph, (JobRange){ job, job + 1 }, err))
            return false;
    }
    return true;
}

static bool link_in_mode(Launch *launch, JobRange range, Error *err)
{
    if (launch->mode == MODE_EXACT)
        return graph_run_whole(&launch->graph, range, err);
    return old_driver_link(&launch->client, range, launch->mode == MODE_NATIVE, err);
}

/* Jobs that are not served as a compile run in the client one by one, as the driver would run them.
 */
static bool run_in_client(Launch *launch, JobRange *range, Error *err)
{
    if (launch->serves_compiles && job_option(range->first, "-fsycl-int-header=")) {
        if (compile_for_link(&launch->client, range, err))
            return true;
        if (err->kind != ERR_PASSTHROUGH)
            return false;
        report_add_remark(
            &launch->invocation.session->report,
            text_format(launch->invocation.arena, "A pass ran uncached: %s.", err->message));
    }
    return client_side_run(&launch->client, range->first, err);
}

/* It may take further jobs with it, and then moves the end of the range. */
static bool run_range(Launch *launch, JobRange *jobs, Error *err)
{
    JobRange range = *jobs;
    if (range.first->row->starts_device_tools)
        return new_driver_link(&launch->client, range.first, launch->mode, &launch->uncached, err);
    if (job_runs_in_client(range.first))
        return run_in_client(launch, jobs, err);
    return client_side_fetch_inputs(&launch->client, range, err)
        && take_shortcuts(launch, range, err) && graph_prepare(&launch->graph, range, err)
        && link_in_mode(launch, range, err);
}

/* One job of the client's, or all the device jobs up to the next such. */
static JobRange first_range(JobRange rest)
{
    JobRange range = { rest.first, rest.first + 1 };
    if (job_runs_in_client(rest.first))
        return range;
    while (range.end < rest.end && !job_runs_in_client(range.end))
        range.end++;
    return range;
}

/* The driver removes what a failed link was to make, whichever job it was that failed. */
static void remove_outputs_on_failure(Session *session, JobRange unfinished)
{
    each_job (job, unfinished)
        if (job_users_output(job))
            vec_push(session->arena, &session->reply.outputs_to_remove, job_users_output(job));
}

static bool run_jobs(Launch *launch, Error *err)
{
    Session *session = launch->invocation.session;
    JobRange rest = graph_from(&launch->graph, launch->graph.jobs.items);
    while (rest.first < rest.end) {
        JobRange range = first_range(rest);
        if (!run_range(launch, &range, err)) {
            if (err->kind == ERR_TOOL && !session_is_speculative(session))
                remove_outputs_on_failure(session, rest);
            return false;
        }
        rest.first = range.end;
    }
    return true;
}

/* Only the plan can tell the output for sure. A link that never had one goes on record under the
 * word after a lone -o, or else under the driver's default. */
static const char *output_name(const Invocation *invocation, const Jobs *jobs)
{
    const char *output = strings_last_value(&invocation->args, "-o", "a.out");
    vec_each (job, jobs)
        if (job_users_output(job))
            output = job_users_output(job);
    return output;
}

static void begin_report(const Invocation *invocation, const char *output)
{
    LinkReport *report = &invocation->session->report;
    report_add_key_input(report, "setting", "mode",
                         invocation->session->settings.of[SETTING_MODE].text);
    const char *joined = text_format(invocation->arena, "-o%s", output);
    vec_each (arg, &invocation->args)
        if (**arg == '-' && !text_equal(*arg, "-o") && !text_equal(*arg, joined))
            report_add_key_input(report, "option", *arg, "");
}

static bool get_plan(Launch *launch, Prefetch *prefetch, Plan *plan, Error *err)
{
    Invocation *invocation = &launch->invocation;
    bool ok = probe_check_flags(&invocation->args, err)
           && client_temp_directory(invocation->session, &invocation->temp_directory, err)
           && plan_get(invocation, &launch->bundles, prefetch, plan, err)
           && libspirv_find(invocation->session, &plan->jobs, err);
    launch->graph.jobs = plan->jobs;
    return ok;
}

/* SYCLINK_REQUIRE is about links, so every reason to pass a compile through counts as "no device
 * link". `explain` has the real one. `plan` is empty unless the driver has been asked. */
static bool compile(Launch *launch, Plan *plan, Error *err)
{
    Session *session = launch->invocation.session;
    if (!session->policy->trusts_client || session_is_speculative(session)
        || session->settings.of[SETTING_COMPILES].number != COMPILES_OVERLAP)
        return pass_through(err, COUNTER_PASSTHROUGH_NO_DEVICE_LINK, "compiles are not served");
    const char *output = strings_last_value(&launch->invocation.args, "-o", "");
    begin_report(&launch->invocation, output);
    if (*output)
        session->report.output = session_tidy_path(session, output);
    bool ok = (plan->jobs.count || get_plan(launch, NULL, plan, err))
           && compile_for_object(&launch->client, plan, err);
    if (!ok && err->kind == ERR_PASSTHROUGH)
        err->passthrough_reason = COUNTER_PASSTHROUGH_NO_DEVICE_LINK;
    return outcome_record_compile(session, ok, err);
}

/* One link: get the driver's plan, run its jobs, and put the outcome on record. */
static bool run_link(Launch *launch, Error *err)
{
    Session *session = launch->invocation.session;
    Prefetch prefetch = { .guesses_link = launch->mode == MODE_EXACT };
    Plan plan = { 0 };
    bool ok = get_plan(launch, &prefetch, &plan, err);
    if (ok && !jobs_have_device_link(&plan.jobs)) {
        prefetch_end(&prefetch);
        return compile(launch, &plan, err);
    }
    const char *output = output_name(&launch->invocation, &plan.jobs);
    begin_report(&launch->invocation, output);
    outcome_begin(session, output);
    if (ok) {
        launch->serves_compiles = session->settings.of[SETTING_COMPILES].number == COMPILES_OVERLAP
                               && session->policy->trusts_client && !session_is_speculative(session)
                               && !plan.was_asked_unobserved;
        session_print(session, STDERR_FILENO, "%s", plan.warnings);
        ok = run_jobs(launch, err);
    }
    prefetch_end(&prefetch);
    if (ok && launch->uncached) {
        error_pass_through(err, COUNTER_PASSTHROUGH_NEW_DRIVER, "%s", launch->uncached);
        return outcome_record_uncached(session, err);
    }
    return outcome_record(session, ok, err);
}

static bool take_replacement(Launch *launch, const Request *request, Error *err)
{
    if (!request->is_speculative)
        return fail(err, ERR_INPUT, "only a speculative link can replace an object");
    return bundles_replace(&launch->bundles, request->replaced_object, request->replacement, err);
}

bool launch_command(Session *session, Error *err)
{
    const Request *request = &session->request;
    const char *compiler = NULL;
    if (session->args.count)
        compiler = program_find(session->arena, session->args.items[0],
                                session_getenv(session, "PATH"), request->cwd);
    if (!compiler)
        return pass_through(err, COUNTER_PASSTHROUGH_DRIVER_ERROR, "the compiler was not found");
    Invocation invocation = { .session = session,
                              .arena = session->arena,
                              .compiler = compiler,
                              .args = strings_tail(&session->args, 1),
                              .is_compile = request->is_compile };
    Launch launch = { .invocation = invocation,
                      .mode = (LinkMode)session->settings.of[SETTING_MODE].number,
                      .bundles = bundles_create(session),
                      .graph = graph_create(session, "the device code") };
    launch.client = client_side_create(&launch.invocation, &launch.graph, &launch.bundles);
    if (invocation.is_compile)
        return compile(&launch, &(Plan){ 0 }, err);
    if (*request->replaced_object && !take_replacement(&launch, request, err))
        return false;
    return run_link(&launch, err);
}
