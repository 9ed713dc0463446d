#include "daemon/frontend/linker_wrapper.h"

#include "base/clock.h"
#include "base/files.h"
#include "base/magic.h"
#include "daemon/frontend/lookahead.h"
#include "daemon/frontend/tool_call.h"
#include "daemon/graph/job_action.h"
#include "daemon/graph/prepare.h"
#include "daemon/request/client_files.h"
#include "daemon/request/client_jobs.h"

typedef struct {
    Session *session;
    Arena *arena;
    const char *temp_folder;
    Graph *graph;
    Lookahead lookahead;
    const char *uncached; /* the first reason, or NULL */
} Service;

/* The wrapper may have rewritten a file that we gave it, so each is read anew. */
static bool read_inputs(Service *service, const Job *job, bool *are_there, Error *err)
{
    Strings paths = { 0 };
    vec_each (name, &job->inputs)
        vec_push(service->arena, &paths, path_join(service->arena, service->temp_folder, *name));
    ClientFile *files;
    if (!client_files_identify(service->session, &paths, &files, err))
        return false;
    *are_there = false;
    for (size_t i = 0; i < paths.count; i++) {
        if (!files[i].blob)
            return true;
        Value *value = value_of_blob(service->arena, files[i].blob, path_extension(paths.items[i]));
        value->is_ir = is_bitcode((Bytes){ files[i].head, sizeof files[i].head });
        graph_set_value(service->graph, job->inputs.items[i], value);
    }
    *are_there = true;
    return true;
}

static bool compute(Service *service, Job *job, Row *results, Error *err)
{
    if (job->row->role == JOB_TO_IR && job->inputs.count == 1) {
        Value *input = graph_value(service->graph, job->inputs.items[0]);
        if (input->is_ir) {
            vec_push(service->arena, results, input);
            return true;
        }
    }
    if (!graph_prepare(service->graph, (Segment){ job, job + 1 }, err))
        return false;
    if (!lookahead_perform(&service->lookahead, job, err)) {
        session_print_transcript(service->session, job->action->transcript);
        return false;
    }
    return job_action_results(service->graph, job, results, err);
}

static bool write_output(Service *service, const char *name, const Value *value, Error *err)
{
    const char *prefix = text_format(service->arena, "%s/", service->temp_folder);
    NamedBlobs files = { 0 };
    value_files(service->session, value, prefix, name, &files);
    vec_each (file, &files)
        if (!blob_deliver(service->session, file->blob,
                          path_join(service->arena, service->temp_folder, file->name),
                          WRITE_TEMPORARY | WRITE_OWN_COPY, err))
            return false;
    return true;
}

static bool step_aside(Service *service, const char *reason, Error *err)
{
    if (!service->uncached)
        service->uncached = reason;
    /* Declining is then an error, which need not wait for the rest of the link. */
    if (service->session->settings.of[SETTING_REQUIRE].number)
        return decline(err, COUNTER_PASS_NEW_DRIVER, "%s", reason);
    return true;
}

static bool answer_call(Service *service, const Strings *call, CallAnswer *answer, Error *err)
{
    Job job;
    CallKind kind = tool_call_read(service->arena, call, service->temp_folder, &job);
    if (kind == CALL_HOST_WORK)
        return true;
    bool is_understood = kind == CALL_DEVICE_JOB;
    if (is_understood && !read_inputs(service, &job, &is_understood, err))
        return false;
    if (!is_understood)
        return step_aside(
            service,
            text_format(service->arena,
                        "clang-linker-wrapper runs %s in a way that is not understood",
                        call->items[0]),
            err);
    Row results = { 0 };
    if (!compute(service, &job, &results, err)
        || !write_output(service, job.outputs.items[0], results.items[0], err))
        return false;
    if (job.row->role == JOB_POST_LINK)
        lookahead_set_images(&service->lookahead, results.items[0]);
    answer->is_done = true;
    if (job.action)
        answer->transcript = job.action->transcript;
    return true;
}

static bool serve(Service *service, const Strings *argv, int *status, Error *err)
{
    Session *session = service->session;
    JobPause pause;
    if (!client_run_to_pause(session, argv, &pause, err))
        return false;
    if (!pause.call.count && pause.exit_status == 0)
        service->uncached = "the tools of clang-linker-wrapper could not be caught";
    while (pause.call.count) {
        const char *program = path_base(pause.call.items[0]);
        CallAnswer answer = { .transcript = bytes_of("") };
        if (!answer_call(service, &pause.call, &answer, err))
            return false;
        int64_t started_ns = monotonic_ns();
        if (!client_resume(session, &answer, &pause, err))
            return false;
        if (!answer.is_done)
            journal_add_span(&session->journal, "client", program, started_ns);
    }
    *status = (int)pause.exit_status;
    return true;
}

/* A shared daemon would have to trust each command, and a rehearsal must not reach the linker. */
static bool check_can_serve(const Session *session, Error *err)
{
    if (session->policy->confines_jobs || session_is_rehearsal(session))
        return decline(err, COUNTER_PASS_NEW_DRIVER,
                       "a shared daemon and `watch` do not follow clang-linker-wrapper");
    return true;
}

bool linker_wrapper_run(Host *host, const Job *job, const char **uncached, Error *err)
{
    Session *session = host->session;
    Service service = { .session = session,
                        .arena = host->arena,
                        .temp_folder = host->invocation->temp_folder,
                        .graph = host->graph,
                        .lookahead = lookahead_create(host->graph) };
    if (session->settings.of[SETTING_MODE].number != MODE_EXACT)
        journal_add_remark(&session->journal,
                           "Linked in exact mode: the new offload driver does its own splitting");
    Strings argv;
    int status;
    if (!check_can_serve(session, err) || !host_begin(host, job, &argv, err)
        || !serve(&service, &argv, &status, err))
        return false;
    if (service.uncached)
        *uncached = service.uncached;
    return host_end(host, job, status, err);
}
