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

static LinkMode mode_of(const Session *session)
{
    return (LinkMode)session->settings.of[SETTING_MODE].number;
}

static bool serves_compiles(const Session *session)
{
    return session->policy->trusts_client && !session_is_speculative(session)
        && session->settings.of[SETTING_COMPILES].number == COMPILES_OVERLAP;
}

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
static bool take_shortcuts(ClientSide *client, JobRange range, Error *err)
{
    Graph *graph = client->graph;
    each_job (job, range) {
        JobRole role = job->row->role;
        if (role == JOB_UNBUNDLE && !unbundle_if_sure(graph, client->bundles, job, err))
            return false;
        bool has_nothing_to_do = role == JOB_TO_IR && job->inputs.count == 1
                              && is_all_ir(graph_value(graph, job->inputs.items[0]));
        if (has_nothing_to_do && !graph_evaluate(graph, (JobRange){ job, job + 1 }, err))
            return false;
    }
    return true;
}

static bool link_in_mode(ClientSide *client, JobRange range, Error *err)
{
    LinkMode mode = mode_of(client->session);
    if (mode == MODE_EXACT)
        return graph_run_whole(client->graph, range, err);
    return old_driver_link(client, range, mode == MODE_NATIVE, err);
}

/* Jobs that are not served as a compile run in the client one by one, as the driver would run them.
 */
static bool run_in_client(ClientSide *client, JobRange *range, Error *err)
{
    if (serves_compiles(client->session) && !client->was_asked_unobserved
        && job_option(range->first, "-fsycl-int-header=")) {
        if (compile_for_link(client, range, err))
            return true;
        if (err->kind != ERR_PASSTHROUGH)
            return false;
        report_add_remark(&client->session->report,
                          text_format(client->arena, "A pass ran uncached: %s.", err->message));
    }
    return client_side_run(client, range->first, err);
}

/* It may take further jobs with it, and then moves the end of the range. */
static bool run_range(ClientSide *client, JobRange *jobs, Error *err)
{
    JobRange range = *jobs;
    if (range.first->row->starts_device_tools)
        return new_driver_link(client, range.first, mode_of(client->session), err);
    if (job_runs_in_client(range.first))
        return run_in_client(client, jobs, err);
    return client_side_fetch_inputs(client, range, err) && take_shortcuts(client, range, err)
        && graph_prepare(client->graph, range, err) && link_in_mode(client, range, err);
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

static bool run_jobs(ClientSide *client, Error *err)
{
    Session *session = client->session;
    JobRange rest = graph_from(client->graph, client->graph->jobs.items);
    while (rest.first < rest.end) {
        JobRange range = first_range(rest);
        if (!run_range(client, &range, err)) {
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
static const char *output_name(const ClientSide *client)
{
    const char *output = strings_last_value(&client->args, "-o", "a.out");
    vec_each (job, &client->graph->jobs)
        if (job_users_output(job))
            output = job_users_output(job);
    return output;
}

static void begin_report(const ClientSide *client, const char *output)
{
    LinkReport *report = &client->session->report;
    report_add_key_input(report, "setting", "mode",
                         client->session->settings.of[SETTING_MODE].text);
    const char *joined = text_format(client->arena, "-o%s", output);
    vec_each (arg, &client->args)
        if (**arg == '-' && !text_equal(*arg, "-o") && !text_equal(*arg, joined))
            report_add_key_input(report, "option", *arg, "");
}

static bool get_plan(ClientSide *client, Prefetch *prefetch, Error *err)
{
    return probe_check_flags(&client->args, err)
        && client_temp_directory(client->session, &client->temp_directory, err)
        && plan_get(client, prefetch, err)
        && libspirv_find(client->session, &client->graph->jobs, err);
}

/* SYCLINK_REQUIRE is about links, so every reason to pass a compile through counts as "no device
 * link". `explain` has the real one. The graph is empty unless the driver has been asked. */
static bool compile(ClientSide *client, Error *err)
{
    Session *session = client->session;
    if (!serves_compiles(session))
        return pass_through(err, COUNTER_PASSTHROUGH_NO_DEVICE_LINK, "compiles are not served");
    const char *output = strings_last_value(&client->args, "-o", "");
    begin_report(client, output);
    if (*output)
        session->report.output = session_tidy_path(session, output);
    bool ok = (client->graph->jobs.count || get_plan(client, NULL, err))
           && compile_for_object(client, err);
    if (!ok && err->kind == ERR_PASSTHROUGH)
        err->passthrough_reason = COUNTER_PASSTHROUGH_NO_DEVICE_LINK;
    return outcome_record_compile(session, ok, err);
}

/* One link: get the driver's plan, run its jobs, and put the outcome on record. */
static bool run_link(ClientSide *client, Error *err)
{
    Session *session = client->session;
    Prefetch prefetch = { .guesses_link = mode_of(session) == MODE_EXACT };
    bool ok = get_plan(client, &prefetch, err);
    if (ok && !jobs_have_device_link(&client->graph->jobs)) {
        prefetch_end(&prefetch);
        return compile(client, err);
    }
    const char *output = output_name(client);
    begin_report(client, output);
    outcome_begin(session, output);
    if (ok) {
        session_print(session, STDERR_FILENO, "%s", client->warnings);
        ok = run_jobs(client, err);
    }
    prefetch_end(&prefetch);
    if (ok && client->uncached) {
        error_pass_through(err, COUNTER_PASSTHROUGH_NEW_DRIVER, "%s", client->uncached);
        return outcome_record_uncached(session, err);
    }
    return outcome_record(session, ok, err);
}

static bool take_replacement(ClientSide *client, const Request *request, Error *err)
{
    if (!request->is_speculative)
        return fail(err, ERR_INPUT, "only a speculative link can replace an object");
    return bundles_replace(client->bundles, request->replaced_object, request->replacement, err);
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
    Bundles bundles = bundles_create(session);
    ClientSide client = { .session = session,
                          .arena = session->arena,
                          .compiler = compiler,
                          .args = strings_tail(&session->args, 1),
                          .bundles = &bundles,
                          .graph = graph_create(session, "the device code"),
                          .in_client.arena = session->arena };
    if (request->is_compile)
        return compile(&client, err);
    if (*request->replaced_object && !take_replacement(&client, request, err))
        return false;
    return run_link(&client, err);
}
