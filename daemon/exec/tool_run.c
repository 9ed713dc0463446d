/* A job is first tried apart, in a directory of ours, and is observed. That counts only if nothing
 * there was different for it, and all its writes went through. Otherwise our own arrangement is the
 * suspect, and the client runs the job as the driver would:
 *
 * - observed, if it needs the user's directory or mounts, or leaves files behind. Its result is
 *   stored unless it left files, which a hit could not bring back. Such jobs run in parallel, until
 *   one is seen to write outside its directories.
 * - unobserved, if it failed, so that the error is certainly the user's. Nothing is stored.
 *
 * Only this one job is repeated, so an error in one image costs that image and no more. */
#include "daemon/exec/tool_run.h"

#include "base/environment.h"
#include "base/files.h"
#include "daemon/exec/attempt.h"
#include "daemon/exec/tool_reads.h"
#include "daemon/request/client_jobs.h"
#include "daemon/request/ignored.h"

#include <sys/wait.h>

const ActionKind self_test_kind = { .name = "self-test", .work = WORK_BOOKKEEPING };

typedef struct {
    Session *session;
    Action *action;
    const ToolJob *job;
    const char *name; /* of the tool */
} Run;

static const char *describe_failure(const Run *run, int wait_status)
{
    Arena *arena = run->session->arena;
    if (WIFSIGNALED(wait_status))
        return text_format(arena, "crashed (%s) on %s", strsignal(WTERMSIG(wait_status)),
                           run->action->label);
    if (wait_status == 0)
        return text_format(arena, "wrote no output for %s", run->action->label);
    return text_format(arena, "failed with exit status %d on %s", WEXITSTATUS(wait_status),
                       run->action->label);
}

static const char *describe_refusal(const Run *run, const Attempt *attempt)
{
    return text_format(run->session->arena, "cannot be observed: %s", attempt->seen.refusal);
}

/* A wrapper script reports it as a shell does. */
static bool was_killed(int wait_status)
{
    return process_exit_code(wait_status) == 128 + SIGKILL;
}

static bool fail_as_tool(const Run *run, int wait_status, Error *err)
{
    error_set(err, ERR_TOOL, "%s %s", run->name, describe_failure(run, wait_status));
    if (wait_status)
        err->status = process_exit_code(wait_status);
    err->was_killed = was_killed(wait_status);
    return false;
}

/* What ends the job wherever it ran. */
static bool take_result(const Run *run, const Attempt *attempt, Error *err)
{
    run->action->transcript = attempt->result.transcript;
    run->action->peak_memory = attempt->result.peak_memory;
    if (attempt->result.timed_out) {
        fail(err, ERR_TOOL, "%s was stopped after %d s, as SYCLINK_TOOL_TIMEOUT asks", run->name,
             (int)run->session->settings.of[SETTING_TOOL_TIMEOUT].number);
        err->is_transient = true;
        return false;
    }
    return tool_is_unchanged(run->job->tool, err);
}

static bool has_succeeded(const Run *run, const Attempt *attempt, const NamedBlobs *outputs)
{
    const char *required = run->job->required_output;
    return attempt->result.wait_status == 0 && (!required || named_blob_find(outputs, required));
}

/* `obstacle` says why the result is not stored, as in "writes x.log", or is NULL. */
static bool finish(const Run *run, const NamedBlobs *outputs, Bytes reads, const char *obstacle,
                   Error *err)
{
    Session *session = run->session;
    tool_job_set_outputs(session, run->action, outputs);
    run->action->discovered.reads = reads;
    if (!obstacle)
        return true;
    run->action->is_unstorable = true;
    session_count(session, COUNTER_JOBS_UNCACHED, 1);
    /* Each image would name another file. */
    if (!atomic_exchange(&run->job->tool->experience->has_warned, true))
        session_warn(session, "%s runs uncached, because it %s", run->name, obstacle);
    if (session->settings.of[SETTING_REQUIRE].number)
        return fail(err, ERR_INPUT,
                    REQUIRE_REFUSAL "%s %s\n  turn off what makes it do so, or list a path that "
                                    "does not matter in ignored_paths",
                    run->name, obstacle);
    return true;
}

/* A shared daemon gives a tool none of the user's variables, so the tool must not want any. */
static bool check_withheld_variables(const Run *run, const Attempt *attempt, const ToolReads *reads,
                                     Error *err)
{
    Session *session = run->session;
    if (session->policy->lends_users_surroundings)
        return true;
    if (!reads->is_bare)
        return pass_through(
            err, COUNTER_PASSTHROUGH_NOT_ALLOWED,
            "%s is a wrapper, and the shared daemon does not pass on your variables",
            run->job->tool->path);
    vec_each (name, &protobuf_strings(&attempt->seen, variables))
        if (session_getenv(session, *name) && !variable_is_ignored(&session->settings, *name)
            && !text_matches_any(*name, run->job->tool->kind->finder_variables))
            return pass_through(err, COUNTER_PASSTHROUGH_NOT_ALLOWED,
                                "the shared daemon does not pass on %s", *name);
    return true;
}

/* A file that an option names may name others beside it, which our directory does not have. */
static bool has_moved_users_file(const ToolJob *job)
{
    vec_each (input, &job->inputs)
        if (input->origin && !text_equal(input->origin, input->name))
            return true;
    return false;
}

/* NULL when the job has seen nothing in our directory that it would not have seen in the user's. */
static const char *reason_to_need_user(const Run *run, const Attempt *attempt,
                                       const ToolReads *reads)
{
    Arena *arena = run->session->arena;
    if (*attempt->seen.untraceable)
        return attempt->seen.untraceable;
    if (*attempt->seen.denied_path)
        return text_format(arena, "uses %s", attempt->seen.denied_path);
    if (reads->differing)
        return text_format(arena, "reads %s", reads->differing);
    if (reads->opens_relative_paths && has_moved_users_file(run->job))
        return "depends on its directory";
    return NULL;
}

/* Fails with ERR_PASSTHROUGH for a wrapper, or makes it the obstacle to storing the result. */
static bool find_reads(const Run *run, const Attempt *attempt, ToolReads *reads, Error *err)
{
    Session *session = run->session;
    const Tool *tool = run->job->tool;
    if (!tool_reads_find(session, tool, &attempt->seen, &attempt->setup, reads, err))
        return false;
    bool is_wrapper = reads->shows_wrapper && !tool_wrapper_is_trusted(session, tool->path);
    if (is_wrapper && !session->runs_wrappers)
        return tool_pass_wrapper_through(tool->path, err);
    if (is_wrapper && !reads->obstacle)
        reads->obstacle = "is a wrapper";
    return true;
}

static bool may_have_effects(const Attempt *attempt)
{
    return attempt->seen.denied_write || *attempt->seen.untraceable;
}

/* Here and below, `reason` says why the job has left our own directory. */
static bool confirm_failure(const Run *run, const char *reason, Error *err)
{
    Session *session = run->session;
    Attempt attempt;
    NamedBlobs outputs = { 0 };
    if (run->job->is_trial)
        return fail(err, ERR_TOOL, "%s %s", run->name, reason);
    if (!client_can_run_tools(session))
        return fail(err, ERR_SYSTEM, "%s %s", run->name, reason);
    session_count(session, COUNTER_JOBS_REPEATED, 1);
    if (!attempt_in_client(session, run->job, CLIENT_UNOBSERVED, &attempt, err)
        || !take_result(run, &attempt, err))
        return false;
    if (attempt.result.wait_status != 0)
        return fail_as_tool(run, attempt.result.wait_status, err);
    /* Its other jobs would take the client's files for their own. */
    if (!session->policy->trusts_client)
        return pass_through(err, COUNTER_PASSTHROUGH_NOT_ALLOWED, "%s %s", run->name, reason);
    if (!attempt_in_client_outputs(session, run->job, &attempt, &outputs, err))
        return false;
    if (!has_succeeded(run, &attempt, &outputs))
        return fail_as_tool(run, 0, err);
    return finish(run, &outputs, (Bytes){ 0 },
                  text_format(session->arena, "%s when syclink ran it", reason), err);
}

static bool observe_in_client(const Run *run, Attempt *attempt, Error *err)
{
    ToolExperience *experience = run->job->tool->experience;
    if (!experience->runs_alone) {
        if (!attempt_in_client(run->session, run->job, CLIENT_SANDBOXED, attempt, err))
            return false;
        if (attempt->result.timed_out || (attempt->is_observed && !may_have_effects(attempt)))
            return true;
        experience->runs_alone = true;
    }
    return attempt_in_client(run->session, run->job, CLIENT_ALONE, attempt, err);
}

static bool try_in_client(const Run *run, const char *reason, Error *err)
{
    Session *session = run->session;
    if (run->job->is_trial)
        return fail(err, ERR_TOOL, "%s %s", run->name, reason);
    /* It stores only what it has computed itself. */
    if (!session->policy->trusts_client)
        return pass_through(err, COUNTER_PASSTHROUGH_NOT_ALLOWED, "%s %s", run->name, reason);
    if (!client_can_run_tools(session))
        return fail(err, ERR_SYSTEM, "%s %s", run->name, reason);
    Attempt attempt;
    NamedBlobs outputs = { 0 };
    if (!observe_in_client(run, &attempt, err) || !take_result(run, &attempt, err)
        || !attempt_in_client_outputs(session, run->job, &attempt, &outputs, err))
        return false;
    if (!has_succeeded(run, &attempt, &outputs)) {
        if (!attempt.is_observed)
            return fail_as_tool(run, attempt.result.wait_status, err);
        if (*attempt.seen.untraceable)
            return confirm_failure(run, attempt.seen.untraceable, err);
        return confirm_failure(run, describe_failure(run, attempt.result.wait_status), err);
    }
    if (!attempt.is_observed) {
        /* The cause is mostly the machine's, and then the same for every tool. */
        run->job->tool->experience->has_warned = true;
        session_warn(session, "tools run uncached, because they %s",
                     describe_refusal(run, &attempt));
        return finish(run, &outputs, (Bytes){ 0 }, describe_refusal(run, &attempt), err);
    }
    /* The plain compiler would link what was cut off. */
    if (*attempt.seen.failed_write)
        return fail(err, ERR_TOOL, "%s could not write all that it made for %s: %s", run->name,
                    run->action->label, attempt.seen.failed_write);
    ToolReads reads;
    if (!find_reads(run, &attempt, &reads, err))
        return false;
    if (reads.differing && !reads.obstacle)
        reads.obstacle =
            text_format(session->arena, "reads %s, which is changing", reads.differing);
    return finish(run, &outputs, reads.reads, reads.obstacle, err);
}

static bool try_apart(const Run *run, Error *err)
{
    Session *session = run->session;
    Attempt attempt;
    if (!attempt_apart(session, run->job, &attempt, err) || !take_result(run, &attempt, err))
        return false;
    int wait_status = attempt.result.wait_status;
    /* Memory may be short, so the slot tries it again with no other job beside it. */
    if (was_killed(wait_status) && !run->action->runs_alone)
        return fail_as_tool(run, wait_status, err);
    if (!attempt.is_observed)
        return try_in_client(run, describe_refusal(run, &attempt), err);
    if (*attempt.seen.failed_write)
        return fail(err, ERR_SYSTEM, "%s could not write in %s: %s", run->name, attempt.directory,
                    attempt.seen.failed_write);
    ToolReads reads;
    if (!find_reads(run, &attempt, &reads, err)
        || !check_withheld_variables(run, &attempt, &reads, err))
        return false;
    const char *reason = reason_to_need_user(run, &attempt, &reads);
    if (reason) {
        run->job->tool->experience->needs_client = true;
        if (may_have_effects(&attempt))
            run->job->tool->experience->runs_alone = true;
        return try_in_client(run, reason, err);
    }
    NamedBlobs outputs = { 0 };
    if (!attempt_apart_outputs(session, run->job, &attempt, &outputs, err))
        return false;
    if (!has_succeeded(run, &attempt, &outputs))
        return confirm_failure(run, describe_failure(run, wait_status), err);
    return finish(run, &outputs, reads.reads, reads.obstacle, err);
}

static bool run_job(Session *session, Action *action, Error *err)
{
    const ToolJob *job = action->tool_job;
    Run run = { session, action, job, path_base(job->tool->path) };
    if (!tool_job_check_policy(session, job, err))
        return false;
    if (!session->runs_wrappers && tool_is_wrapper_script(session, job->tool->path))
        return tool_pass_wrapper_through(job->tool->path, err);
    if (job->tool->experience->needs_client)
        return try_in_client(&run, "needs the user's directory", err);
    return try_apart(&run, err);
}

Action *tool_job_action(Session *session, const ActionKind *kind, const char *label,
                        const ToolJob *job)
{
    Action *action = action_create(session, kind, label, run_job, NULL);
    action->tool_job = arena_copy(session->arena, job, sizeof *job);
    action->options = job->args;
    Key key = action_key_start(session, kind);
    tool_job_add_to_key(job, &key);
    action->key = key_finish(&key);
    vec_each (input, &job->inputs)
        vec_push(session->arena, &action->inputs, input->blob);
    return action;
}
