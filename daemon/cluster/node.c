/* A node runs a job through the same code as the daemon, and only if it computes the same key
 * for it. Its answer includes what the tool read here, which the daemon compares with what the
 * user would read. */
#include "daemon/cluster/node.h"

#include "base/clock.h"
#include "base/files.h"
#include "base/program_search.h"
#include "daemon/cluster/job_archive.h"
#include "daemon/exec/tool_run.h"
#include "daemon/schedule/workers.h"
#include "daemon/targets/aot_tools.h"

#include <limits.h>
#include <poll.h>
#include <signal.h>
#include <sys/signalfd.h>
#include <unistd.h>

/* Killing ssh or kubectl sends no signal here, but it does close our input. */
static void *keep_in_touch(void *argument)
{
    Session *session = argument;
    sigset_t signals = stop_signals();
    AUTO_CLOSE int signalled = signalfd(-1, &signals, SFD_CLOEXEC);
    struct pollfd watch[] = { { STDIN_FILENO, POLLRDHUP, 0 },
                              { signalled, POLLIN, 0 },
                              { session->cancellation.fd, POLLIN, 0 } };
    while (poll(watch, COUNT_OF(watch), HEARTBEAT_MS) <= 0)
        if (!fd_write_all(STDOUT_FILENO, bytes_of("\n")))
            break;
    session_cancel(session);
    return NULL;
}

static bool is_same_tool(Session *session, const ClusterJob *job, const ToolKind *kind,
                         const char *path, Strings env, const Tool **tool)
{
    Error ignored;
    session->env = env;
    return path && file_is_executable(path) && tool_identify(session, kind, path, tool, &ignored)
        && bytes_equal(digest_bytes(&(*tool)->identity), protobuf_bytes(job->tool_identity));
}

/* Where the daemon has it, or else where this node's own environment finds it. */
static bool find_tool(Session *session, const ClusterJob *job, const Tool **tool, Error *err)
{
    Arena *arena = session->arena;
    const ToolKind *kind = aot_tool_named(job->tool_name);
    if (!kind)
        kind = gpu_tool_named(job->tool_name);
    if (!kind)
        return fail(err, ERR_INPUT, "its syclink does not know %s", job->tool_name);
    Strings sent = protobuf_strings(job, env), own = { 0 };
    for (char **variable = environ; *variable; variable++)
        if (tool_finds_by(kind, *variable))
            vec_push(arena, &own, *variable);
    vec_each (variable, &sent)
        if (!tool_finds_by(kind, *variable))
            vec_push(arena, &own, *variable);
    const char *on_path = program_find(arena, path_base(job->tool_path), getenv("PATH"), "/");
    if (is_same_tool(session, job, kind, job->tool_path, sent, tool)
        || is_same_tool(session, job, kind, on_path, own, tool))
        return true;
    return fail(err, ERR_INPUT,
                on_path || file_exists(job->tool_path) ? "it has another %s" : "it has no %s",
                job->tool_name);
}

static bool run_job(Session *session, ClusterResult *result, NamedBlobs *outputs, Error *err)
{
    JobArchive archive;
    if (!job_archive_read(session, STDIN_FILENO, &archive, err))
        return false;
    const ClusterJob *job = archive.job;
    if (job && !*job->tool_name)
        return true;
    Digest key;
    if (!job || !digest_from_bytes(protobuf_bytes(job->key), &key))
        return fail(err, ERR_INPUT, "the job is malformed");
    /* A node answers with the daemon's kind of digest. */
    session->algorithm = key.algorithm;
    session->settings.of[SETTING_TOOL_TIMEOUT].number = job->timeout_seconds;
    session->settings.of[SETTING_IGNORED_VARIABLES].text = job->ignored_variables;
    session->settings.of[SETTING_IGNORED_PATHS].text = job->ignored_paths;
    /* The user's directory is not here. The daemon checks that it has nothing that the tool
     * seeks. */
    if (!scratch_directory(&session->scratch, session->arena, &session->request.cwd, err))
        return false;
    ToolJob tool_job = { .args = protobuf_strings(job, args),
                         .outputs = protobuf_strings(job, outputs),
                         .inputs = archive.files,
                         .required_output = *job->required_output ? job->required_output : NULL };
    if (!find_tool(session, job, &tool_job.tool, err))
        return false;
    ActionKind kind = { .name = job->kind_name, .work = WORK_DEVICE };
    Action *action = tool_job_action(session, &kind, job->label, &tool_job);
    if (!digest_equal(&action->key, &key))
        return fail(err, ERR_INPUT, "%s",
                    job->depends_on_host_cpu ? "it has another CPU, and the job has no -march"
                                             : "it has another version of syclink");
    int64_t started_ns = monotonic_ns();
    DiscoveredInputs *discovered = &action->discovered;
    if (!action->run(session, action, err)
        || !snapshot_state(session, discovered->reads, &discovered->state, err))
        return false;
    if (action->is_unstorable)
        return fail(err, ERR_INPUT, "what %s reads there cannot be checked", job->tool_name);
    result->transcript = protobuf_from_bytes(action->transcript);
    result->cost_us = (uint64_t)(monotonic_ns() - started_ns) / 1000;
    result->peak_memory = action->peak_memory;
    result->reads = protobuf_from_bytes(discovered->reads);
    result->state = protobuf_from_bytes(digest_bytes(&discovered->state));
    *outputs = tool_job_outputs(session, action);
    return true;
}

static bool serve(Session *session, Error *err)
{
    char host[HOST_NAME_MAX + 1] = "";
    gethostname(host, HOST_NAME_MAX);
    const char *name = getenv("SLURMD_NODENAME");
    pthread_t companion;
    if (!fd_write_all(STDOUT_FILENO, bytes_of(text_format(session->arena, "\n" NODE_GREETING "%s\n",
                                                          name ? name : host)))
        || !worker_thread_start(&companion, keep_in_touch, session))
        return fail_errno(err, ERR_SYSTEM, "cannot greet the daemon");
    ClusterResult result = { PROTOBUF_BASE(cluster_result) };
    JobArchive answer = { .result = &result };
    if (!run_job(session, &result, &answer.files, err))
        result.failure = text_copy(session->arena, err->message);
    session_cancel(session);
    pthread_join(companion, NULL);
    return (fd_write_all(STDOUT_FILENO, bytes_of(NODE_RESULT "\n"))
            || fail_errno(err, ERR_SYSTEM, "cannot answer the daemon"))
        && job_archive_write(session, &answer, STDOUT_FILENO, err);
}

bool node_serve(Services *services, Error *err)
{
    sigset_t signals = stop_signals();
    pthread_sigmask(SIG_BLOCK, &signals, NULL);
    Session *session = session_create(services, NULL);
    bool ok = serve(session, err);
    session_destroy(session);
    return ok;
}
