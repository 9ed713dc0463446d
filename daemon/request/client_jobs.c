#include "daemon/request/client_jobs.h"

#include "base/clock.h"
#include "base/files.h"
#include "base/lock.h"
#include "daemon/request/blob.h"
#include "daemon/request/ignored.h"

#include <sys/socket.h>
#include <sys/stat.h>

enum { CAPTURE_LIMIT = 256 << 20 };

static bool fail_malformed(Error *err)
{
    return fail(err, ERR_INPUT, "the client's answer is malformed");
}

bool client_temp_directory(Session *session, const char **path, Error *err)
{
    LOCK(&session->client_directory.mutex);
    if (!session->client_directory.path) {
        AUTO_FRAME Frame answer = { 0 };
        if (!peer_ask(session->peer, (Message){ .type = MSG_MAKE_DIRECTORY }, MSG_DIRECTORY_MADE,
                      &answer, err))
            return false;
        const char *made = arena_copy(session->arena, answer.payload, answer.size);
        if (*made != '/')
            return fail_malformed(err);
        session->client_directory.path = made;
    }
    *path = session->client_directory.path;
    return true;
}

bool client_job_directory(Session *session, const char **path, Error *err)
{
    const char *parent;
    if (!client_temp_directory(session, &parent, err))
        return false;
    *path = text_format(session->arena, "%s/job%u", parent, session->client_directory.job_count++);
    /* The protocol makes directories only on the way to a file. */
    return blob_deliver(session, blob_from_bytes(session, bytes_of("")),
                        path_join(session->arena, *path, ".keep"),
                        WRITE_TEMPORARY | WRITE_CREATE_DIRECTORIES, err);
}

JobOrder client_job_order(RunKind kind, const Strings *words)
{
    return (JobOrder){ PROTOBUF_BASE(job_order), .kind = kind, PROTOBUF_LIST(words, *words) };
}

bool client_job_start(Session *session, JobOrder order, ClientJob *job, Error *err)
{
    *job = NO_CLIENT_JOB;
    if (!run_is_captured(order.kind) && !session_flush_prints(session, err))
        return false;
    const char *directory;
    if (!client_temp_directory(session, &directory, err))
        return false;
    Strings changes = { 0 };
    /* A probe runs the wrapper, if any, that makes those changes. */
    if (order.kind != RUN_PROBE)
        strings_append(session->arena, &changes, &session->env_changes);
    /* Whatever a killed job leaves in its TMPDIR then goes with the client's directory. */
    vec_push(session->arena, &changes, text_format(session->arena, "TMPDIR=%s", directory));
    strings_append(session->arena, &changes, &protobuf_strings(&order, env_changes));
    protobuf_set_strings(&order, env_changes, changes);
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
        return fail_errno(err, ERR_SYSTEM, "cannot start a job in the client");
    AUTO_CLOSE int theirs = ends[1];
    Message message = { MSG_START_JOB, protobuf_pack(session->arena, &order.base), &theirs, 1 };
    if (!peer_send(session->peer, message, err)) {
        fd_close(&ends[0]);
        return false;
    }
    *job = (ClientJob){ .session = session, .kind = order.kind, .channel = ends[0] };
    return true;
}

static bool read_capture(Session *session, const Frame *answer, size_t index, Bytes *content)
{
    struct stat file;
    return index < answer->fd_count && fstat(answer->fds[index], &file) == 0
        && S_ISREG(file.st_mode)
        && fd_read_all(answer->fds[index], session->arena, CAPTURE_LIMIT, content);
}

static bool read_captures(Session *session, const Frame *answer, ClientRun *run, Error *err)
{
    if (!read_capture(session, answer, 0, &run->result.transcript))
        return fail(err, ERR_SYSTEM, "cannot read what a job printed in the client");
    Bytes report;
    if (!read_capture(session, answer, 1, &report))
        report = bytes_of("");
    run->is_observed = observation_decode(report, session->arena, &run->seen);
    return true;
}

static bool read_event(const ClientJob *job, const Frame *frame, JobEvent *job_event, Error *err)
{
    Session *session = job->session;
    *job_event = (JobEvent){ .type = (MessageType)frame->type };
    if (frame->type == MSG_JOB_WROTE && job->kind == RUN_PASS)
        return true;
    if (frame->type == MSG_JOB_CALLS && job->kind == RUN_INTERCEPTED) {
        const StringList *call =
            message_unpack(frame, session->arena, &string_list__descriptor, err);
        if (!call || !call->n_items)
            return fail_malformed(err);
        job_event->call = protobuf_strings(call, items);
        return true;
    }
    const JobOutcome *end = message_unpack(frame, session->arena, &job_outcome__descriptor, err);
    if (frame->type != MSG_JOB_ENDED || !end)
        return fail_malformed(err);
    job_event->run.result = (RunResult){ .wait_status = end->wait_status,
                                         .timed_out = end->timed_out,
                                         .peak_memory = end->peak_memory };
    return !run_is_captured(job->kind) || read_captures(session, frame, &job_event->run, err);
}

static bool receive(ClientJob *job, Frame *frame, Error *err)
{
    bool ok = peer_await_job(job->session->peer, job->channel, frame, err);
    job->has_ended = !ok || frame->type == MSG_JOB_ENDED;
    return ok;
}

bool client_job_await(ClientJob *job, JobEvent *job_event, Error *err)
{
    AUTO_FRAME Frame frame = { 0 };
    return receive(job, &frame, err) && read_event(job, &frame, job_event, err);
}

bool client_job_answer(const ClientJob *job, const CallAnswer *answer, Error *err)
{
    Message message = message_of(job->session->arena, MSG_CALL_ANSWER, &answer->base);
    return session_flush_prints(job->session, err) && frame_send(job->channel, message, -1, err);
}

void client_job_stop(const ClientJob *job)
{
    if (job->channel >= 0)
        shutdown(job->channel, SHUT_WR);
}

void client_job_finish(ClientJob *job)
{
    client_job_stop(job);
    while (job->channel >= 0 && !job->has_ended) {
        AUTO_FRAME Frame frame = { 0 };
        Error ignored;
        receive(job, &frame, &ignored);
    }
    fd_close(&job->channel);
}

/* The job may also write to the paths that the user ignores. */
static void confine(const Session *session, ObserveMode mode, const Strings *directories,
                    JobOrder *order)
{
    Strings writable = ignored_paths(&session->settings, session->arena);
    vec_each (directory, directories)
        vec_push(session->arena, &writable, text_format(session->arena, "%s/", *directory));
    protobuf_set_strings(order, writable, writable);
    order->is_observed = true;
    order->mode = mode;
}

bool client_add_sandbox(Session *session, ObserveMode mode, JobOrder *order, Error *err)
{
    const char *directory;
    if (!client_temp_directory(session, &directory, err))
        return false;
    Strings directories = strings_of(session->arena, directory);
    confine(session, mode, &directories, order);
    return true;
}

/* For the kinds whose only event is their end. */
static bool run_to_end(Session *session, JobOrder order, ClientRun *run, Error *err)
{
    AUTO_CLIENT_JOB job = NO_CLIENT_JOB;
    JobEvent end;
    if (!client_job_start(session, order, &job, err) || !client_job_await(&job, &end, err))
        return false;
    *run = end.run;
    return true;
}

bool client_run_on_terminal(Session *session, const Strings *argv, int *status, Error *err)
{
    int64_t started_ns = monotonic_ns();
    ClientRun run;
    if (!run_to_end(session, client_job_order(RUN_ON_TERMINAL, argv), &run, err))
        return false;
    report_add_span(&session->report, "client", path_base(argv->items[0]), started_ns);
    *status = process_exit_code(run.result.wait_status);
    return true;
}

bool client_probe(Session *session, const Strings *flags, ClientRun *run, Error *err)
{
    int64_t started_ns = monotonic_ns();
    JobOrder order = client_job_order(RUN_PROBE, flags);
    /* ccache, standing in for the compiler, would count the question in a file. */
    protobuf_add_string(session->arena, &order, env_changes, "CCACHE_NOSTATS=1");
    if (!client_add_sandbox(session, OBSERVE_IF_POSSIBLE, &order, err)
        || !run_to_end(session, order, run, err))
        return false;
    report_add_span(&session->report, "client", PLAN_LABEL, started_ns);
    return true;
}

bool client_can_run_tools(const Session *session)
{
    return session->peer && !session->owner && !session_is_speculative(session);
}

static JobOrder tool_order(const Session *session, const Strings *argv)
{
    JobOrder order = client_job_order(RUN_TOOL, argv);
    order.timeout_seconds = (uint32_t)session->settings.of[SETTING_TOOL_TIMEOUT].number;
    /* The variable keeps a shim that a wrapper script runs from coming back to us. */
    protobuf_add_string(session->arena, &order, env_changes, "SYCLINK_DISABLE=1");
    return order;
}

bool client_run_tool(Session *session, const Strings *argv, bool observe, ClientRun *run,
                     Error *err)
{
    JobOrder order = tool_order(session, argv);
    order.is_observed = observe;
    order.mode = OBSERVE_IF_POSSIBLE;
    pthread_rwlock_wrlock(&session->client_directory.tools_lock);
    bool ok = run_to_end(session, order, run, err);
    pthread_rwlock_unlock(&session->client_directory.tools_lock);
    return ok;
}

bool client_run_sandboxed_tool(Session *session, const Strings *argv, const char *directory,
                               const char *temporary, ClientRun *run, Error *err)
{
    Arena *arena = session->arena;
    JobOrder order = tool_order(session, argv);
    Strings directories = strings_of(arena, directory, temporary);
    confine(session, OBSERVE_OR_SKIP, &directories, &order);
    protobuf_add_string(arena, &order, env_changes, text_format(arena, "TMPDIR=%s", temporary));
    pthread_rwlock_rdlock(&session->client_directory.tools_lock);
    bool ok = run_to_end(session, order, run, err);
    pthread_rwlock_unlock(&session->client_directory.tools_lock);
    return ok;
}
