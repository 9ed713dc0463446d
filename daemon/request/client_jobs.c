#include "daemon/request/client_jobs.h"

#include "base/clock.h"
#include "base/files.h"
#include "base/lock.h"
#include "daemon/request/blob.h"
#include "daemon/request/ignored.h"

#include <sys/stat.h>
#include <sys/wait.h>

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
        Reader in = frame_reader(&answer);
        const char *made = get_text(&in);
        if (*made != '/')
            return fail_malformed(err);
        session->client_directory.path = text_copy(session->arena, made);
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

static bool ask_to_run(Session *session, const JobOrder *order, Frame *answer, RunResult *result,
                       Error *err)
{
    Message question = { .type = MSG_RUN, .payload = job_order_encode(order, session->arena) };
    if (!peer_ask(session->peer, question, MSG_RAN, answer, err))
        return false;
    return job_outcome_decode(frame_reader(answer), result) || fail_malformed(err);
}

bool client_run(Session *session, const Strings *argv, int *status, Error *err)
{
    if (!session_flush_prints(session, err))
        return false;
    int64_t started_ns = monotonic_ns();
    JobOrder order = { .words = *argv, .env_changes = session->env_changes };
    AUTO_FRAME Frame answer = { 0 };
    RunResult result;
    if (!ask_to_run(session, &order, &answer, &result, err))
        return false;
    report_add_span(&session->report, "client", path_base(argv->items[0]), started_ns);
    *status = process_exit_code(result.wait_status);
    return true;
}

static bool ask_for_pause(Session *session, Message question, JobPause *pause, Error *err)
{
    AUTO_FRAME Frame answer = { 0 };
    if (!session_flush_prints(session, err)
        || !peer_ask(session->peer, question, MSG_PAUSED, &answer, err))
        return false;
    Reader in = { .rest = { arena_copy(session->arena, answer.payload, answer.size),
                            answer.size } };
    return job_pause_decode(in, session->arena, pause) || fail_malformed(err);
}

bool client_run_to_pause(Session *session, const Strings *argv, JobPause *pause, Error *err)
{
    JobOrder order = { .flags = RUN_INTERCEPTING,
                       .words = *argv,
                       .env_changes = session->env_changes };
    Message question = { .type = MSG_RUN, .payload = job_order_encode(&order, session->arena) };
    return ask_for_pause(session, question, pause, err);
}

bool client_resume(Session *session, const CallAnswer *answer, JobPause *pause, Error *err)
{
    Message question = { .type = MSG_RESUME,
                         .payload = call_answer_encode(answer, session->arena) };
    return ask_for_pause(session, question, pause, err);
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
    run->is_observed = read_capture(session, answer, 1, &report)
                    && observation_decode(report, session->arena, &run->seen);
    return true;
}

static bool run_captured(Session *session, const JobOrder *order, ClientRun *run, Error *err)
{
    AUTO_FRAME Frame answer = { 0 };
    return ask_to_run(session, order, &answer, &run->result, err)
        && read_captures(session, &answer, run, err);
}

static bool add_sandbox(Session *session, JobOrder *order, Error *err)
{
    const char *directory;
    if (!client_temp_directory(session, &directory, err))
        return false;
    order->writable = ignored_paths(&session->settings, session->arena);
    vec_push(session->arena, &order->writable, text_format(session->arena, "%s/", directory));
    return true;
}

bool client_probe(Session *session, const Strings *flags, ClientRun *run, Error *err)
{
    int64_t started_ns = monotonic_ns();
    JobOrder order = { .flags = RUN_PROBE | RUN_OBSERVED, .words = *flags };
    /* ccache, standing in for the compiler, would count the question in a file. */
    vec_push(session->arena, &order.env_changes, "CCACHE_NOSTATS=1");
    if (!add_sandbox(session, &order, err) || !run_captured(session, &order, run, err))
        return false;
    report_add_span(&session->report, "client", PLAN_LABEL, started_ns);
    return true;
}

bool client_can_run_tools(const Session *session)
{
    return session->peer && !session->is_guess && !session_is_speculative(session);
}

bool client_run_tool(Session *session, const Strings *argv, bool observe, ClientRun *run,
                     Error *err)
{
    JobOrder order = { .flags = observe ? RUN_CAPTURED | RUN_OBSERVED : RUN_CAPTURED,
                       .words = *argv,
                       .timeout_seconds =
                           (uint32_t)session->settings.of[SETTING_TOOL_TIMEOUT].number };
    strings_append(session->arena, &order.env_changes, &session->env_changes);
    /* This keeps a shim that a wrapper script runs from coming back to us. */
    vec_push(session->arena, &order.env_changes, "SYCLINK_DISABLE=1");
    return run_captured(session, &order, run, err);
}

bool client_start_job(Session *session, const Strings *argv, Error *err)
{
    JobOrder order = { .flags = RUN_IN_BACKGROUND | RUN_OBSERVED,
                       .words = *argv,
                       .env_changes = session->env_changes };
    if (!add_sandbox(session, &order, err))
        return false;
    Message message = { .type = MSG_RUN, .payload = job_order_encode(&order, session->arena) };
    return peer_send(session->peer, message, err);
}

static Message number_message(Arena *arena, MessageType type, uint32_t number)
{
    Buffer payload = { .arena = arena };
    put_u32(&payload, number);
    return (Message){ .type = (uint16_t)type, .payload = buffer_bytes(&payload) };
}

bool client_stop_job(Session *session, uint32_t number, Error *err)
{
    return peer_send(session->peer, number_message(session->arena, MSG_STOP_JOB, number), err);
}

bool client_await_event(Session *session, uint32_t timeout_ms, JobEvent *job_event, ClientRun *run,
                        Error *err)
{
    Arena *arena = session->arena;
    LOCAL_ARENA(local);
    AUTO_FRAME Frame answer = { 0 };
    if (!peer_ask(session->peer, number_message(local, MSG_AWAIT_EVENT, timeout_ms), MSG_EVENT,
                  &answer, err))
        return false;
    Reader in = { .rest = { arena_copy(arena, answer.payload, answer.size), answer.size } };
    if (!job_event_decode(in, arena, job_event))
        return fail_malformed(err);
    run->result = job_event->result;
    return job_event->ended == NO_JOB || read_captures(session, &answer, run, err);
}
