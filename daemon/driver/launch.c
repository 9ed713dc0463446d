#include "daemon/driver/launch.h"

#include "base/program_search.h"
#include "daemon/driver/head_start.h"
#include "daemon/server/client_jobs.h"
#include "daemon/server/outcome.h"

#include <unistd.h>

static bool check_arguments(const Launch *launch, Error *err)
{
    /* These make the driver itself print or keep things that its job list does not show. */
    static const char *const side_effects[] = { "-v",
                                                "--verbose",
                                                "-###",
                                                "-#",
                                                "-dryrun",
                                                "-save-temps*",
                                                "--save-temps*",
                                                "-save-offload-code*",
                                                "-fsycl-dump-device-code*",
                                                "-fproc-stat-report*",
                                                "-ftime-*",
                                                "-time",
                                                "-MJ*",
                                                "-ccc-*",
                                                "-print-*",
                                                "--print-*",
                                                "-dump*",
                                                "--help*",
                                                "-help",
                                                "--version",
                                                "-V",
                                                "-fsycl-help*",
                                                "-gen-reproducer*",
                                                "-gen-cdb-fragment-path",
                                                "-watch*",
                                                "-qopt-report*",
                                                NULL };
    static const char *const reports[] = { "CC_PRINT_*", "CC_LOG_*", NULL };
    const char *found = strings_find_match(&launch->args, side_effects);
    found = found ? found : strings_find_match(&launch->session->request.env, reports);
    return !found || decline(err, COUNTER_PASS_SIDE_FILES, "%s", found);
}

static bool run_jobs(Launch *launch, Error *err)
{
    session_print(launch->session, STDERR_FILENO, "%s", launch->list.warnings);
    for (Job *job = launch->jobs.items, *end = job + launch->jobs.count; job < end;) {
        Segment segment = { job, job };
        while (segment.end < end && segment.end->row->kind != JOB_CLIENT)
            segment.end++;
        if (segment.end == job ? !launch_run_in_client(launch, job++, err)
                               : !launch_run_segment(launch, segment, err))
            return false;
        job = segment.end > job ? segment.end : job;
    }
    return true;
}

static void begin_journal(const Launch *launch)
{
    Journal *journal = &launch->session->journal;
    const char *output = "a.out";
    journal_add_factor(journal, "setting", "mode", launch->session->settings.of[SETTING_MODE].text);
    for (size_t i = 0; i < launch->args.count; i++) {
        const char *arg = launch->args.items[i];
        if (text_starts_with(arg, "-o") && (arg[2] || i + 1 < launch->args.count))
            output = arg[2] ? arg + 2 : launch->args.items[++i];
        else if (*arg == '-')
            journal_add_factor(journal, "option", arg, "");
    }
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
    begin_journal(&launch);
    bool ok = check_arguments(&launch, err) && client_temp_folder(session, &launch.temp_folder, err)
           && launch_get_plan(&launch, err) && run_jobs(&launch, err);
    head_start_end(launch.head_start);
    preload_end(&launch.preload);
    return outcome_record(session, ok, err);
}
