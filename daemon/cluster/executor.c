/* The prefix is any command that carries bytes to another machine, and tells us nothing of it.
 * So one loop feeds the job in and reads the answer out, and knows the node only by its lines:
 * before its greeting the job is queued, and after it, silence means that the node is lost. */
#include "daemon/cluster/executor.h"

#include "base/clock.h"
#include "base/environment.h"
#include "base/files.h"
#include "base/process.h"
#include "base/program_search.h"
#include "base/response_file.h"
#include "daemon/cluster/allocation.h"
#include "daemon/cluster/srun_options.h"
#include "daemon/schedule/scheduler.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <poll.h>
#include <strings.h>
#include <unistd.h>

/* The command that carries one job to a node: the user's prefix and environment, changed so that
 * Slurm runs the job beside others, leaves its streams alone and exports only what finds the
 * tool.
 *
 * Whatever srun takes from a variable is set by a variable. That also reaches an srun inside a
 * script, means nothing to any other executor, and leaves the last word to the prefix's options. */

typedef struct {
    Strings argv, env;
    Allocation allocation;
    AllocationSlot slot;
} ExecutorCommand;

/* These label or redirect a task's streams, or put a terminal in their way. */
static const char *const stream_variables[] = { "SLURM_LABELIO=*",    "SLURM_UNBUFFEREDIO=*",
                                                "SLURM_STDINMODE=*",  "SLURM_STDOUTMODE=*",
                                                "SLURM_STDERRMODE=*", NULL };

/* In an allocation these describe the user's own tasks, and each step of ours would claim
 * as much. */
static const char *const shape_variables[] = { "SLURM_NTASKS*",
                                               "SLURM_NPROCS=*",
                                               "SLURM_CPUS_PER_*",
                                               "SRUN_CPUS_PER_TASK=*",
                                               "SLURM_TRES_*",
                                               "SRUN_TRES_PER_TASK=*",
                                               "SLURM_MEM_PER_*",
                                               "SLURM_GPU*",
                                               "SLURM_GRES*",
                                               "SLURM_CPU_BIND*",
                                               "SLURM_MEM_BIND*",
                                               "SLURM_DISTRIBUTION=*",
                                               "SLURM_HOSTFILE=*",
                                               "SLURM_EXCLUSIVE=*",
                                               "SLURM_EXACT=*",
                                               "SLURM_OVERLAP=*",
                                               "SLURM_OVERCOMMIT=*",
                                               "SLURM_RESV_PORTS=*",
                                               NULL };

static bool starts_with_srun(const SrunPrefix *prefix)
{
    return prefix->is_present && prefix->before.count == 1;
}

/* srun exports Slurm's own variables whatever it is told, and this one holds the user's token. */
static bool is_hidden_from_prefix(const char *variable)
{
    return text_starts_with(variable, "SLURM_JWT=") || text_starts_with(variable, "SYCLINK_");
}

/* What a node needs to find syclink's libraries and the tool, and what the user has exported by
 * name. The tool's own variables travel with the job. */
static const char *exports_for(Arena *arena, const SrunPrefix *prefix, const Strings *env)
{
    Strings names = strings_of(arena, "PATH", "LD_LIBRARY_PATH", "TMPDIR", "OCL_ICD_VENDORS",
                               "OCL_ICD_FILENAMES", "OPENCL_VENDOR_PATH", "SYCLINK_JOB_MEMORY_MB");
    /* As in `env NAME=VALUE srun`. */
    vec_each (word, &prefix->before)
        if (**word != '-' && strchr(*word, '='))
            vec_push(arena, &names, variable_name(arena, *word));
    const char *asked = prefix->exports;
    if (!asked)
        asked = strings_lookup(env, "SRUN_EXPORT_ENV");
    if (!asked)
        asked = strings_lookup(env, "SLURM_EXPORT_ENV");
    Strings items = text_split(arena, asked, ",");
    vec_each (item, &items)
        if (strcasecmp(*item, "ALL") != 0 && strcasecmp(*item, "NONE") != 0)
            vec_push(arena, &names, *item);
    return strings_join(arena, &names, ",");
}

/* Left alone, a step takes all of its node's CPUs and GPUs, and the next one waits for it. */
static Strings step_variables(Arena *arena, const Allocation *allocation)
{
    if (allocation->is_held_by_build)
        return strings_of(arena, "SLURM_STEP_GRES=none", "SLURM_OVERLAP=1", "SLURM_CPU_BIND=none");
    return strings_of(arena, "SLURM_STEP_GRES=none", "SLURM_EXACT=1");
}

static Strings environment_for(Arena *arena, const Strings *inherited, const SrunPrefix *prefix,
                               const Allocation *allocation, uint64_t megabytes)
{
    bool makes_step = allocation->id || prefix->names_job;
    Strings env = { 0 }, changes = { 0 };
    vec_each (variable, inherited) {
        if (is_hidden_from_prefix(*variable) || text_matches_any(*variable, stream_variables))
            continue;
        if (!makes_step || !text_matches_any(*variable, shape_variables))
            vec_push(arena, &env, *variable);
    }
    if (makes_step)
        changes = step_variables(arena, allocation);
    vec_push(arena, &changes, text_format(arena, "SRUN_EXPORT_ENV=%s", prefix->exports));
    vec_push(arena, &changes, text_format(arena, "SYCLINK_JOB_MEMORY_MB=%" PRIu64, megabytes));
    return environment_with(arena, &env, &changes);
}

/* Other warnings come when the link ends, which is too late to ask for a larger allocation. */
static void warn_at_once(Session *session, const char *remark)
{
    Buffer transcript = { .arena = session->arena };
    const char *line = text_format(session->arena, "syclink: warning: %s\n", remark);
    transcript_add(&transcript, STDERR_FILENO, bytes_of(line));
    Error ignored;
    peer_send(session->peer, (Message){ .type = MSG_PRINT, .payload = buffer_bytes(&transcript) },
              &ignored);
}

static void warn_if_serial(Session *session, const Allocation *allocation, uint64_t megabytes)
{
    const char *reason = allocation_why_serial(allocation, megabytes);
    if (!reason || atomic_exchange(&session->cluster_use.has_warned_serial, true))
        return;
    const char *remark =
        text_format(session->arena, "AOT jobs run one at a time: Slurm allocation %s %s",
                    allocation->id, reason);
    report_add_remark(&session->report, remark);
    if (session->peer)
        warn_at_once(session, remark);
}

/* May wait for room in the allocation, and fails only with ERR_CANCELLED. Either way, the caller
 * passes the slot to allocation_slot_release once the command has ended. */
static bool executor_command_prepare(Session *session, uint64_t memory, ExecutorCommand *command,
                                     Error *err)
{
    Arena *arena = session->arena;
    const Setting *settings = session->settings.of;
    uint64_t megabytes = (memory >> 20) + 1;
    Strings words = words_split(arena, bytes_of(settings[SETTING_EXECUTOR].text));
    SrunPrefix prefix = srun_prefix_read(arena, &words);
    Strings inherited = session_service_environment(session);
    prefix.exports = exports_for(arena, &prefix, &inherited);
    uint64_t megabytes_here = scheduler_load(session->services->scheduler).memory_limit >> 20;
    *command =
        (ExecutorCommand){ .allocation = allocation_read(arena, &inherited, megabytes_here) };
    const Allocation *allocation = &command->allocation;

    /* Behind another program, srun may be on another machine, and know of no allocation. */
    if (starts_with_srun(&prefix) && !prefix.names_job && allocation->nodes.count) {
        warn_if_serial(session, allocation, megabytes);
        bool needs_slot = allocation->is_held_by_build && !prefix.picks_nodes;
        if (needs_slot
            && !allocation_slot_take(session, allocation, megabytes, &command->slot, err))
            return false;
    }
    const size_t *node = command->slot.is_taken ? &command->slot.node : NULL;
    const char *program = settings[SETTING_EXECUTOR_PROGRAM].text;
    command->argv = srun_prefix_write(arena, &prefix, megabytes, node);
    vec_push(arena, &command->argv, *program ? program : installed_path(arena, "bin/syclinkd"));
    vec_push(arena, &command->argv, "--node");
    command->env = environment_for(arena, &inherited, &prefix, allocation, megabytes);
    return true;
}

enum { NODE_SILENCE_SECONDS = 15, QUEUE_POLL_MS = 100, EXIT_GRACE_MS = 1000, LINE_LIMIT = 256 };
enum { TO_NODE, FROM_NODE, COMPLAINTS, CANCEL, WATCH_COUNT };

typedef struct {
    Session *session;
    Trip *trip;
    struct pollfd watch[WATCH_COUNT];
    Bytes unsent;
    int answer_file;
    bool is_answering;
    int64_t heard_ns;
    char line[LINE_LIMIT];
    size_t line_size;
    Buffer complaints;
} Exchange;

static bool make_pipes(Exchange *exchange, Spawn *spawn, Error *err)
{
    for (int stream = TO_NODE; stream <= COMPLAINTS; stream++) {
        int ends[2];
        if (pipe2(ends, O_CLOEXEC) != 0)
            return fail_errno(err, ERR_SYSTEM, "cannot make a pipe");
        bool we_write = stream == TO_NODE;
        int ours = we_write ? ends[1] : ends[0];
        fcntl(ours, F_SETFL, O_NONBLOCK);
        exchange->watch[stream] = (struct pollfd){ ours, we_write ? POLLOUT : POLLIN, 0 };
        spawn->fds[stream] = we_write ? ends[0] : ends[1];
    }
    return true;
}

static bool start(Exchange *exchange, const ExecutorCommand *command, pid_t *pid, Error *err)
{
    Session *session = exchange->session;
    const char *program = command->argv.items[0];
    Spawn spawn = { SPAWN_DEFAULTS, .argv = command->argv, .env = &command->env,
                    .directory = session_service_directory(session), .isolated = true };
    spawn.path = program_find(session->arena, program, strings_lookup(&command->env, "PATH"),
                              spawn.directory);
    if (!spawn.path)
        return fail(err, ERR_SYSTEM, "cannot find %s on PATH", program);
    bool ok = make_pipes(exchange, &spawn, err) && process_spawn(&spawn, pid, err);
    for (int stream = TO_NODE; stream <= COMPLAINTS; stream++)
        fd_close(&spawn.fds[stream]);
    return ok;
}

/* The pipe then stays open: its closing tells the node to stop. */
static void feed(Exchange *exchange)
{
    struct pollfd *pipe = &exchange->watch[TO_NODE];
    ssize_t sent = write(pipe->fd, exchange->unsent.data, exchange->unsent.size);
    if (sent > 0)
        exchange->unsent =
            (Bytes){ exchange->unsent.data + sent, exchange->unsent.size - (size_t)sent };
    pipe->events = exchange->unsent.size ? POLLOUT : 0;
    if (pipe->revents & POLLERR)
        fd_close(&pipe->fd);
}

static void take_line(Exchange *exchange)
{
    exchange->line[exchange->line_size] = '\0';
    const char *line = exchange->line, *node = text_after(line, NODE_GREETING);
    if (node)
        exchange->trip->node = text_copy(exchange->session->arena, node);
    exchange->is_answering = exchange->trip->node && text_equal(line, NODE_RESULT);
    exchange->line_size = 0;
}

static bool take_output(Exchange *exchange, Bytes output, Error *err)
{
    exchange->heard_ns = monotonic_ns();
    for (; output.size && !exchange->is_answering; output.data++, output.size--)
        if (*output.data == '\n')
            take_line(exchange);
        else if (exchange->line_size + 1 < LINE_LIMIT)
            exchange->line[exchange->line_size++] = *output.data;
    return fd_write_all(exchange->answer_file, output)
        || fail_errno(err, ERR_SYSTEM, "cannot save the node's answer");
}

static bool drain(Exchange *exchange, int stream, Error *err)
{
    char block[64 * 1024];
    ssize_t got = read(exchange->watch[stream].fd, block, sizeof block);
    if (got == 0 || (got < 0 && errno != EAGAIN && errno != EINTR))
        fd_close(&exchange->watch[stream].fd);
    if (got > 0 && stream == COMPLAINTS && exchange->complaints.size < sizeof block)
        buffer_add(&exchange->complaints, block, (size_t)got);
    return got <= 0 || stream == COMPLAINTS
        || take_output(exchange, (Bytes){ block, (size_t)got }, err);
}

static bool pump(Exchange *exchange, Error *err)
{
    Trip *trip = exchange->trip;
    struct pollfd *watch = exchange->watch;
    int64_t queued_until_ns = monotonic_ns() + trip->queue_patience_ns;
    while (watch[FROM_NODE].fd >= 0) {
        int64_t silent_at_ns = exchange->heard_ns + NODE_SILENCE_SECONDS * NS_PER_SECOND;
        int wait_ms = ms_until(trip->node ? silent_at_ns : queued_until_ns);
        poll(watch, WATCH_COUNT, trip->node || wait_ms > QUEUE_POLL_MS ? wait_ms : QUEUE_POLL_MS);
        if (!session_is_wanted(exchange->session, err)
            || (watch[COMPLAINTS].revents && !drain(exchange, COMPLAINTS, err))
            || (watch[FROM_NODE].revents && !drain(exchange, FROM_NODE, err)))
            return false;
        if (watch[TO_NODE].revents)
            feed(exchange);
        if (trip->node && !watch[FROM_NODE].revents && ms_until(silent_at_ns) == 0)
            return fail(err, ERR_SYSTEM, "it was silent for %d s", NODE_SILENCE_SECONDS);
        trip->left_queue =
            !trip->node && ms_until(queued_until_ns) == 0
            && (!trip->should_leave_queue || trip->should_leave_queue(exchange->session));
        if (trip->left_queue)
            return fail(err, ERR_SYSTEM, "no node started the job in %d s",
                        (int)(trip->queue_patience_ns / NS_PER_SECOND));
    }
    return true;
}

/* A node that is running gets a moment to remove its files; srun itself would kill it outright. */
static void finish(Exchange *exchange, pid_t pid)
{
    Error ignored;
    fd_close(&exchange->watch[TO_NODE].fd);
    bool is_ending = exchange->trip->node || exchange->watch[FROM_NODE].fd < 0;
    if (pid > 0)
        process_stop(pid, is_ending ? EXIT_GRACE_MS : 0);
    if (exchange->watch[COMPLAINTS].fd >= 0)
        drain(exchange, COMPLAINTS, &ignored);
    fd_close(&exchange->watch[FROM_NODE].fd);
    fd_close(&exchange->watch[COMPLAINTS].fd);
}

static bool fail_unanswered(const Exchange *exchange, Error *err)
{
    Strings lines =
        text_split(exchange->session->arena, buffer_text(&exchange->complaints), "\r\n");
    lines = strings_tail(&lines, lines.count > 2 ? lines.count - 2 : 0);
    return fail(err, ERR_SYSTEM, "%s%s%.400s",
                exchange->trip->node ? "it was lost"
                                     : "the executor ended before any node answered",
                lines.count ? ": " : "", strings_join(exchange->session->arena, &lines, "; "));
}

bool executor_send(Session *session, Trip *trip, const JobArchive *job, JobArchive *answer,
                   Error *err)
{
    const char *job_path, *answer_path;
    AUTO_CLOSE int job_file = -1;
    AUTO_CLOSE int answer_file = -1;
    AUTO_UNMAP Bytes packed = { 0 };
    if (!scratch_file(&session->scratch, session->arena, &job_path, &job_file, err)
        || !scratch_file(&session->scratch, session->arena, &answer_path, &answer_file, err)
        || !job_archive_write(session, job, job_file, err))
        return false;
    if (!file_map(job_path, &packed))
        return fail_errno(err, ERR_SYSTEM, "cannot read %s", job_path);
    unlink(job_path);
    unlink(answer_path);
    Exchange exchange = {
        .session = session,
        .trip = trip,
        .watch = { { .fd = -1 },
                   { .fd = -1 },
                   { .fd = -1 },
                   { session->cancellation.fd, POLLIN, 0 } },
        .unsent = packed,
        .answer_file = answer_file,
        .complaints.arena = session->arena,
    };
    pid_t pid = -1;
    ExecutorCommand command;
    bool started = executor_command_prepare(session, trip->memory, &command, err)
                && start(&exchange, &command, &pid, err);
    bool ok = started && pump(&exchange, err);
    finish(&exchange, started ? pid : -1);
    allocation_slot_release(&command.slot);
    if (!ok)
        return false;
    if (!exchange.is_answering)
        return fail_unanswered(&exchange, err);
    lseek(answer_file, 0, SEEK_SET);
    return job_archive_read(session, answer_file, answer, err);
}
