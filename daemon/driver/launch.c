#include "daemon/driver/launch.h"

#include "base/program_search.h"
#include "daemon/driver/head_start.h"
#include "daemon/driver/probe.h"
#include "daemon/request/client_jobs.h"
#include "daemon/request/outcome.h"

#include <unistd.h>

/* The driver removes what a failed link was to make, whichever job it was that failed. */
static void spoil_outputs(Launch *launch, Job *first_unfinished)
{
    each_job (job, ((Segment){ first_unfinished, launch->jobs.items + launch->jobs.count }))
        if (job_users_output(job))
            vec_push(launch->arena, &launch->session->spoiled_outputs, job_users_output(job));
}

static bool run_jobs(Launch *launch, Error *err)
{
    session_print(launch->session, STDERR_FILENO, "%s", launch->list.warnings);
    Job *end = launch->jobs.items + launch->jobs.count;
    for (Job *job = launch->jobs.items; job < end;) {
        Segment segment = { job, job };
        while (segment.end < end && segment.end->row->kind != JOB_CLIENT)
            segment.end++;
        bool is_for_client = segment.end == job;
        bool ok = is_for_client ? launch_run_in_client(launch, job, err)
                                : launch_run_segment(launch, segment, err);
        if (!ok) {
            if (err->kind == ERR_TOOL && !session_is_rehearsal(launch->session))
                spoil_outputs(launch, job);
            return false;
        }
        job = is_for_client ? job + 1 : segment.end;
    }
    return true;
}

/* Only the plan can tell the output for sure. A link that never had one goes on record under the
 * word after a lone -o, if there is one. */
static const char *output_name(const Launch *launch)
{
    const char *output = NULL;
    for (size_t i = 0; i + 1 < launch->args.count; i++)
        if (text_equal(launch->args.items[i], "-o"))
            output = launch->args.items[i + 1];
    vec_each (job, &launch->jobs)
        if (job_users_output(job))
            output = job_users_output(job);
    return output;
}

static void begin_journal(const Launch *launch)
{
    Journal *journal = &launch->session->journal;
    const char *output = output_name(launch);
    if (!output)
        return;
    journal_add_factor(journal, "setting", "mode", launch->session->settings.of[SETTING_MODE].text);
    const char *joined = text_format(launch->arena, "-o%s", output);
    vec_each (arg, &launch->args)
        if (**arg == '-' && !text_equal(*arg, "-o") && !text_equal(*arg, joined))
            journal_add_factor(journal, "option", *arg, "");
    outcome_begin(launch->session, output);
}

bool launch_command(Session *session, Error *err)
{
    Arena *arena = session->arena;
    const Request *request = &session->request;
    Launch launch = { .session = session,
                      .arena = arena,
                      .label = "the device code",
                      .args = strings_tail(&request->args, 1),
                      .bundles.arena = arena,
                      .tools.arena = arena,
                      .values.arena = arena,
                      .in_client.arena = arena };
    if (request->args.count)
        launch.compiler = program_find(arena, request->args.items[0],
                                       session_getenv(session, "PATH"), request->cwd);
    if (!launch.compiler)
        return decline(err, COUNTER_PASS_DRIVER_ERROR, "the compiler was not found");
    bool has_plan = probe_check_flags(&launch.args, err)
                 && client_temp_folder(session, &launch.temp_folder, err)
                 && launch_get_plan(&launch, err);
    begin_journal(&launch);
    bool ok = has_plan && run_jobs(&launch, err);
    head_start_end(launch.head_start);
    preload_end(&launch.preload);
    return outcome_record(session, ok, err);
}
