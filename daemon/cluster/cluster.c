#include "daemon/cluster/cluster.h"

#include "base/clock.h"
#include "base/environment.h"
#include "daemon/action/estimate.h"
#include "daemon/action/slot.h"
#include "daemon/cluster/executor.h"
#include "daemon/cluster/job_archive.h"
#include "daemon/request/snapshot.h"
#include "daemon/schedule/scheduler.h"

/* A link stops trying once this many more of its jobs have failed there than succeeded. */
enum { FAILURE_MARGIN = 8, PING_PATIENCE_SECONDS = 5 };
/* Slurm kills a job that passes its request, and the last peak is only a guess. */
#define MEMORY_HEADROOM (UINT64_C(128) << 20)

size_t cluster_width(const Session *session, const ActionKind *kind)
{
    bool feeds_cluster = kind->may_run_on_node || kind->work == WORK_NESTED;
    if (!feeds_cluster || !*session->settings.of[SETTING_EXECUTOR].text)
        return 0;
    return session->services->settings.of[SETTING_EXECUTOR_JOBS].number;
}

static bool has_given_up(const ClusterUse *use)
{
    return use->failures >= use->successes + FAILURE_MARGIN;
}

/* Leaving the queue gains nothing while this machine is full too. One job leaves at a time, so that
 * it has taken its slot before the next one looks. */
static bool local_slot_is_free(Session *session)
{
    static _Atomic int64_t left_queue_ns; /* when the last job of any request did */
    SchedulerLoad load = scheduler_load(session->services->scheduler);
    int64_t now = monotonic_ns(), last = left_queue_ns;
    return load.running + load.waiting < load.job_limit && now - last > 200 * NS_PER_MS
        && atomic_compare_exchange_strong(&left_queue_ns, &last, now);
}

static bool send_job(Session *session, Trip *trip, const JobArchive *sent, JobArchive *answer,
                     Error *err)
{
    if (!executor_send(session, trip, sent, answer, err))
        return false;
    if (!answer->result)
        return fail(err, ERR_SYSTEM, "its answer is malformed");
    return !*answer->result->failure || fail(err, ERR_SYSTEM, "%s", answer->result->failure);
}

/* The family with no name stands for a static program, of which nothing is known. */
static bool is_among_reads(const Reads *reads, const char *name)
{
    vec_each (read, reads) {
        if (read->kind == READ_VARIABLE && text_equal(name, read->name))
            return true;
        if (read->kind == READ_VARIABLE_FAMILY && *read->name && text_starts_with(name, read->name))
            return true;
    }
    return false;
}

/* Only the variables that the tool is known to read, by its kind or from `seen`, which may
 * be NULL. */
static Strings environment_for_node(Session *session, const Tool *tool, const Bytes *seen)
{
    Arena *arena = session->arena;
    if (!session->policy->lends_users_surroundings)
        return tool->finders;
    Reads reads = { 0 };
    if (seen)
        reads_decode(*seen, arena, &reads);
    Strings env = { 0 };
    strings_append(arena, &env, &tool->loader_variables);
    vec_each (variable, &session->env) {
        const char *name = variable_name(arena, *variable);
        if (text_matches_any(name, tool->kind->usual_variables) || is_among_reads(&reads, name))
            vec_push(arena, &env, *variable);
    }
    return environment_with(arena, &tool->finders, &env);
}

/* A tool that turns out to ask for a variable that it was not given runs once more, with it. */
static bool send_with_variables(Session *session, Trip *trip, const Tool *tool,
                                const JobArchive *sent, JobArchive *answer, Error *err)
{
    Arena *arena = session->arena;
    Strings given = environment_for_node(session, tool, tool->experience->node_reads);
    protobuf_set_strings(sent->job, env, given);
    if (!send_job(session, trip, sent, answer, err))
        return false;
    Bytes *seen = arena_new(arena, Bytes);
    *seen = protobuf_bytes(answer->result->reads);
    Strings wanted = environment_for_node(session, tool, seen);
    wanted = environment_with(arena, &given, &wanted);
    if (wanted.count == given.count)
        return true;
    tool->experience->node_reads = seen;
    protobuf_set_strings(sent->job, env, wanted);
    trip->node = NULL;
    return send_job(session, trip, sent, answer, err);
}

static bool run_on_node(Session *session, Action *action, Trip *trip, Error *err)
{
    const ToolJob *job = action->tool_job;
    ClusterJob described = {
        PROTOBUF_BASE(cluster_job),
        .tool_name = job->tool->kind->name,
        .tool_path = job->tool->path,
        .tool_identity = protobuf_from_bytes(digest_bytes(&job->tool->identity)),
        .label = action->label,
        .kind_name = action->kind->name,
        .key = protobuf_from_bytes(digest_bytes(&action->key)),
        PROTOBUF_LIST(args, job->args),
        PROTOBUF_LIST(outputs, job->outputs),
        .required_output = job->required_output,
        .depends_on_host_cpu = tool_job_uses_host_cpu(job),
        .timeout_seconds = session->settings.of[SETTING_TOOL_TIMEOUT].number,
        .ignored_variables = session->settings.of[SETTING_IGNORED_VARIABLES].text,
        .ignored_paths = session->settings.of[SETTING_IGNORED_PATHS].text,
    };
    JobArchive sent = { .job = &described, .files = job->inputs }, answer;
    if (!send_with_variables(session, trip, job->tool, &sent, &answer, err))
        return false;
    if (!answer.files.count
        || (job->required_output && !named_blob_find(&answer.files, job->required_output)))
        return fail(err, ERR_SYSTEM, "its answer has no output");
    const ClusterResult *result = answer.result;
    DiscoveredInputs here = { .reads = protobuf_bytes(result->reads) };
    if (!snapshot_state(session, here.reads, &here.state, err))
        return false;
    if (!bytes_equal(digest_bytes(&here.state), protobuf_bytes(result->state)))
        return fail(err, ERR_SYSTEM, "%s reads files or variables that are different there",
                    job->tool->kind->name);
    action->discovered = here;
    tool_job_set_outputs(session, action, &answer.files);
    action->transcript = protobuf_bytes(result->transcript);
    action->cost_us = result->cost_us;
    action->peak_memory = result->peak_memory;
    return true;
}

static void report_fallback(Session *session, const Trip *trip, const Error *err)
{
    session_count(session, COUNTER_CLUSTER_FALLBACKS, 1);
    const char *node = trip->node ? text_format(session->arena, "node %s: ", trip->node) : "";
    const char *remark =
        text_format(session->arena, "an AOT job runs locally: %s%s", node, err->message);
    unsigned failures = trip->left_queue ? 0 : ++session->cluster_use.failures;
    if (failures == 1)
        session_warn(session, "%s", remark);
    else
        report_add_remark(&session->report, remark);
}

static bool take_trip(Session *session, Action *action, uint64_t memory)
{
    int64_t started_ns = monotonic_ns();
    int64_t seconds = (int64_t)session->settings.of[SETTING_EXECUTOR_QUEUE_TIMEOUT].number;
    Trip trip = { .memory = memory + memory / 2 + MEMORY_HEADROOM,
                  .queue_patience_ns = seconds * NS_PER_SECOND,
                  .should_leave_queue = local_slot_is_free };
    Error err;
    slot_publish(session, "job_started", action);
    bool ok = run_on_node(session, action, &trip, &err);
    slot_publish(session, ok ? "job_finished" : "job_failed", action);
    if (ok) {
        session->cluster_use.successes++;
        session_count(session, COUNTER_CLUSTER_JOBS, 1);
        estimate_learn(session, action);
        report_add_span(&session->report, action->kind->name,
                        text_format(session->arena, "%s, on %s", action->label, trip.node),
                        started_ns);
    } else if (err.kind != ERR_CANCELLED) {
        report_fallback(session, &trip, &err);
    }
    return ok;
}

/* What the policy forbids is left for the local run to refuse. */
static bool can_travel(const Session *session, const ToolJob *job)
{
    Error ignored;
    if (job->disguises.count || job->tool->experience->needs_client
        || tool_is_wrapper_script(session, job->tool->path))
        return false;
    return tool_job_check_policy(session, job, &ignored);
}

bool cluster_run(Session *session, Action *action)
{
    if (!cluster_width(session, action->kind) || !can_travel(session, action->tool_job))
        return false;
    Estimate estimate = estimate_for(session, action);
    if (estimate.time_us / 1000 < session->settings.of[SETTING_EXECUTOR_MIN_MS].number)
        return false;
    Ticket ticket = slot_ticket(session, action);
    Error ignored;
    if (!scheduler_acquire(session->services->cluster, &ticket, &ignored))
        return false;
    bool has_run = false;
    if (!has_given_up(&session->cluster_use))
        has_run = take_trip(session, action, estimate.memory);
    scheduler_release(session->services->cluster, &ticket);
    return has_run;
}

bool cluster_ping(Session *session, const char **node, Error *err)
{
    JobArchive sent = { .job = &(ClusterJob){ PROTOBUF_BASE(cluster_job) } }, answer;
    Trip trip = { .memory = MEMORY_HEADROOM,
                  .queue_patience_ns = PING_PATIENCE_SECONDS * NS_PER_SECOND };
    bool ok = send_job(session, &trip, &sent, &answer, err);
    *node = trip.node;
    return ok || trip.left_queue;
}
