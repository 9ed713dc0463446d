/* Each job has a channel to the daemon's thread that ordered it (see proto/messages.h).
 *
 * An intercepted job runs under the exec hook, so each program that it starts is a syclink at
 * first. That one sends its command to a socket of ours, and waits. We pass the command to the
 * daemon, and the answer back. If the job starts several at once, the others wait to be accepted.
 */
#include "client/supervisor.h"

#include "base/clock.h"
#include "base/environment.h"
#include "base/files.h"
#include "client/cleanup.h"
#include "client/hook/exec_hook.h"
#include "client/intercept.h"
#include "proto/socket.h"

#include <fcntl.h>
#include <signal.h>
#include <stdalign.h>
#include <sys/eventfd.h>
#include <sys/inotify.h>
#include <sys/signalfd.h>
#include <unistd.h>

typedef struct Job {
    Arena *arena;
    JobOrder order;
    Child child;
    int channel;
    int printed, report;  /* files with no name, for the daemon to read */
    int listener, caller; /* for an intercepted job's calls, and the one that awaits its answer */
    int watch;            /* on the directory of its awaited file, or 0 */
    int64_t deadline_ns;  /* at which it is asked to stop, or killed if it has been asked; or 0 */
    bool is_stopping, timed_out;
} Job;

Supervisor supervisor_create(Client *client, int daemon, Progress *progress)
{
    return (Supervisor){ client, daemon, progress, .exits = -1, .writes = -1 };
}

bool supervisor_make_directory(Supervisor *supervisor, Error *err)
{
    char *path = cleanup_add_template(supervisor->client->arena);
    if (!mkdtemp(path))
        return fail_errno(err, ERR_SYSTEM, "cannot create %s", path);
    supervisor->directory = path;
    return true;
}

static void job_destroy(Job *job)
{
    int *fds[] = { &job->channel, &job->printed, &job->report, &job->listener, &job->caller };
    for (size_t i = 0; i < COUNT_OF(fds); i++)
        fd_close(fds[i]);
    arena_destroy(job->arena);
}

static sigset_t child_signal(void)
{
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGCHLD);
    return signals;
}

/* Starting a job. */

/* Any flag may name a file to write, as the linker's -Map does. So a job that the user has not
 * asked for runs in a write sandbox, or not at all. */
static void confine_speculative(const Supervisor *supervisor, Job *job)
{
    JobOrder *order = &job->order;
    Strings writable =
        strings_of(job->arena, text_format(job->arena, "%s/", supervisor->directory));
    protobuf_set_strings(order, writable, writable);
    order->mode = OBSERVE_OR_SKIP;
    order->is_observed = true;
}

static Strings command_for(const Client *client, const Job *job)
{
    const JobOrder *order = &job->order;
    Strings command = protobuf_strings(order, words);
    if (order->kind == RUN_PROBE) {
        Strings rest = strings_tail(&client->original, 1);
        command = strings_of(job->arena, client->original.items[0]);
        strings_append(job->arena, &command, &protobuf_strings(order, words));
        strings_append(job->arena, &command, &rest);
    }
    if (!order->is_observed)
        return command;
    WriteSandbox sandbox = { .writable = protobuf_strings(order, writable) };
    return observed_command(job->arena, &command, &sandbox, order->mode);
}

static bool listen_for_calls(const Supervisor *supervisor, Job *job, Strings *env, Error *err)
{
    const char *path = path_join(job->arena, supervisor->directory, "calls");
    job->listener = socket_listen(path, 0600);
    if (job->listener < 0)
        return fail_errno(err, ERR_SYSTEM, "cannot listen on %s", path);
    *env = intercept_environment(job->arena, env, CALL_SOCKET_VARIABLE, path);
    return true;
}

static bool open_descriptors(Supervisor *supervisor, Job *job, Error *err)
{
    sigset_t signals = child_signal();
    if (supervisor->exits < 0)
        supervisor->exits = signalfd(-1, &signals, SFD_CLOEXEC | SFD_NONBLOCK);
    /* Without a watch, the daemon learns of the file only when the job ends. */
    if (*job->order.awaited_file && supervisor->writes < 0)
        supervisor->writes = inotify_init1(IN_CLOEXEC);
    if (*job->order.awaited_file)
        job->watch = inotify_add_watch(supervisor->writes,
                                       path_directory(job->arena, job->order.awaited_file),
                                       IN_CLOSE_WRITE | IN_MOVED_TO);
    job->printed = fd_from_bytes(bytes_of(""));
    job->report = fd_from_bytes(bytes_of(""));
    if (supervisor->exits < 0 || job->printed < 0 || job->report < 0)
        return fail_errno(err, ERR_SYSTEM, "cannot start a job");
    return true;
}

/* Outside the terminal's group, a tool would be stopped for reading from it. A pass gets an event,
 * which cannot be opened by a path, so one that wants /dev/stdin fails and says so. */
static int open_input(RunKind kind)
{
    if (kind == RUN_PASS)
        return eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    return open("/dev/null", O_RDONLY | O_CLOEXEC);
}

static bool spawn_job(const Supervisor *supervisor, Job *job, Error *err)
{
    RunKind kind = job->order.kind;
    Strings own = environment_of_process(job->arena);
    Strings env = environment_with(job->arena, &own, &protobuf_strings(&job->order, env_changes));
    if (kind == RUN_INTERCEPTED && !listen_for_calls(supervisor, job, &env, err))
        return false;
    Spawn spawn = { SPAWN_DEFAULTS, .argv = command_for(supervisor->client, job), .env = &env,
                    .isolated = kind == RUN_TOOL || kind == RUN_PASS,
                    .stays_in_group = kind == RUN_PASS,
                    /* A host linker may finish its output, as when the plain driver is killed. */
                    .dies_with_thread = kind != RUN_ON_TERMINAL };
    AUTO_CLOSE int input = spawn.isolated ? open_input(kind) : -1;
    if (spawn.isolated && input < 0)
        return fail_errno(err, ERR_SYSTEM, "cannot start a job");
    spawn.fds[STDIN_FILENO] = input;
    if (kind == RUN_PROBE)
        spawn.fds[STDOUT_FILENO] = spawn.fds[STDERR_FILENO] = job->printed;
    if (job->order.is_observed)
        spawn.fds[OBSERVATION_FD] = job->report;
    return child_start(spawn, run_is_captured(kind), job->arena, &job->child, err);
}

static bool read_order(const Supervisor *supervisor, const Frame *frame, Job *job, Error *err)
{
    const JobOrder *order = message_unpack(frame, job->arena, &job_order__descriptor, err);
    if (!order || order->kind >= RUN_KIND_COUNT || order->mode >= OBSERVE_MODE_COUNT
        || !order->n_words || frame->fd_count != 1 || !supervisor->directory
        || (order->kind == RUN_PROBE && !supervisor->client->original.count))
        return fail(err, ERR_SYSTEM, "the daemon sent a malformed job");
    job->order = *order;
    if (supervisor->client->is_speculative)
        confine_speculative(supervisor, job);
    return true;
}

bool supervisor_start(Supervisor *supervisor, Frame *order, Error *err)
{
    Job *job = arena_new(supervisor->client->arena, Job);
    *job = (Job){ .arena = arena_create(),
                  .channel = -1,
                  .printed = -1,
                  .report = -1,
                  .listener = -1,
                  .caller = -1 };
    if (!read_order(supervisor, order, job, err) || !open_descriptors(supervisor, job, err)
        || !spawn_job(supervisor, job, err)) {
        job_destroy(job);
        return false;
    }
    cleanup_add_job(job->child.everyone);
    job->channel = order->fds[0];
    order->fds[0] = -1;
    if (job->order.timeout_seconds)
        job->deadline_ns = monotonic_ns() + job->order.timeout_seconds * NS_PER_SECOND;
    vec_push(supervisor->client->arena, &supervisor->jobs, job);
    return true;
}

/* Following the jobs. */

/* A daemon that has gone is noticed on the conversation's socket. */
static void tell_daemon(const Job *job, Message message)
{
    Error ignored;
    frame_send(job->channel, message, -1, &ignored);
}

static void stop(Job *job)
{
    if (job->is_stopping)
        return;
    job->is_stopping = true;
    job->deadline_ns = monotonic_ns() + STOP_GRACE_MS * NS_PER_MS;
    kill(job->child.everyone, SIGTERM);
    fd_close(&job->listener);
    fd_close(&job->caller);
}

static bool end(Job *job, Error *err)
{
    cleanup_remove_job(job->child.everyone);
    RunResult result = child_reap(&job->child);
    JobOutcome outcome = { PROTOBUF_BASE(job_outcome), .wait_status = result.wait_status,
                           .timed_out = job->timed_out, .peak_memory = result.peak_memory };
    int fds[] = { job->printed, job->report };
    bool ok = fd_write_all(job->printed, result.transcript)
           || fail_errno(err, ERR_SYSTEM, "cannot capture a job's output");
    for (size_t i = 0; i < COUNT_OF(fds); i++)
        lseek(fds[i], 0, SEEK_SET);
    if (ok)
        tell_daemon(job, (Message){ MSG_JOB_ENDED, protobuf_pack(job->arena, &outcome.base), fds,
                                    run_is_captured(job->order.kind) ? COUNT_OF(fds) : 0 });
    job_destroy(job);
    return ok;
}

static bool take_call(Job *job, Error *err)
{
    AUTO_FRAME Frame call = { 0 };
    job->caller = accept4(job->listener, NULL, NULL, SOCK_CLOEXEC);
    if (job->caller < 0)
        return fail_errno(err, ERR_SYSTEM, "cannot take a job's call");
    if (!frame_receive(job->caller, -1, -1, &call, err))
        return false;
    tell_daemon(job, (Message){ .type = MSG_JOB_CALLS, .payload = frame_reader(&call).rest });
    return true;
}

/* The daemon answers a call, or shuts the channel down. */
static bool obey_daemon(const Supervisor *supervisor, Job *job, Error *err)
{
    /* The files that it has sent before an answer must be written first. */
    if (job->caller >= 0 && poll(&(struct pollfd){ supervisor->daemon, POLLIN, 0 }, 1, 0) != 0)
        return true;
    AUTO_FRAME Frame answer = { 0 };
    Error closed;
    if (!frame_receive(job->channel, -1, SILENCE_LIMIT_MS, &answer, &closed)) {
        stop(job);
        return true;
    }
    progress_erase(supervisor->progress);
    Message passed_on = { .type = MSG_CALL_ANSWER, .payload = frame_reader(&answer).rest };
    bool ok = frame_send(job->caller, passed_on, -1, err);
    fd_close(&job->caller);
    return ok;
}

static void report_writes(const Supervisor *supervisor)
{
    alignas(struct inotify_event) char events[4096];
    ssize_t size = read(supervisor->writes, events, sizeof events);
    for (ssize_t at = 0; at < size;) {
        const struct inotify_event *event = (const void *)(events + at);
        vec_each (job, &supervisor->jobs)
            if (event->len && event->wd == (*job)->watch
                && text_equal(path_base((*job)->order.awaited_file), event->name))
                tell_daemon(*job, (Message){ .type = MSG_JOB_WROTE });
        at += (ssize_t)(sizeof *event + event->len);
    }
}

/* A poll set has the caller's entries, then the supervisor's own, and then each job's. */
enum { WATCH_EXITS, WATCH_WRITES, OWN_WATCHES };
enum { WATCH_CHANNEL = CHILD_STREAMS, WATCH_CALLS, JOB_WATCHES };

static bool is_overdue(const Job *job)
{
    return ms_until(job->deadline_ns) == 0;
}

/* While a call awaits its answer, the daemon is not told of the end. */
static bool has_ended(const Job *job)
{
    return job->caller < 0 && child_has_ended(&job->child);
}

/* Returns the timeout, shortened if the job needs it. */
static int watch_job(const Job *job, struct pollfd watch[JOB_WATCHES], int timeout_ms)
{
    child_watch(&job->child, watch);
    watch[WATCH_CHANNEL] = (struct pollfd){ job->is_stopping ? -1 : job->channel, POLLIN, 0 };
    watch[WATCH_CALLS] = (struct pollfd){ job->caller < 0 ? job->listener : -1, POLLIN, 0 };
    int left_ms = has_ended(job) ? 0 : ms_until(job->deadline_ns);
    return left_ms >= 0 && (timeout_ms < 0 || left_ms < timeout_ms) ? left_ms : timeout_ms;
}

static bool handle_events(const Supervisor *supervisor, Job *job,
                          const struct pollfd watch[JOB_WATCHES], Error *err)
{
    child_read(&job->child, watch);
    if (!job->is_stopping && is_overdue(job) && !has_ended(job)) {
        job->timed_out = true;
        stop(job);
        return true;
    }
    if (watch[WATCH_CHANNEL].revents)
        return obey_daemon(supervisor, job, err);
    return !watch[WATCH_CALLS].revents || take_call(job, err);
}

static bool end_jobs_that_are_over(Supervisor *supervisor, Error *err)
{
    for (size_t i = supervisor->jobs.count; i-- > 0;) {
        Job *job = supervisor->jobs.items[i];
        if (!has_ended(job) && !(job->is_stopping && is_overdue(job)))
            continue;
        supervisor->jobs.items[i] = supervisor->jobs.items[--supervisor->jobs.count];
        if (!end(job, err))
            return false;
    }
    return true;
}

bool supervisor_poll(Supervisor *supervisor, struct pollfd *others, size_t count, int timeout_ms,
                     Error *err)
{
    if (!supervisor->jobs.count) {
        poll(others, count, timeout_ms);
        return true;
    }
    LOCAL_ARENA(arena);
    size_t total = count + OWN_WATCHES + supervisor->jobs.count * JOB_WATCHES;
    struct pollfd *all = arena_array(arena, struct pollfd, total);
    struct pollfd *own = all + count, *of_jobs = own + OWN_WATCHES;
    for (size_t i = 0; i < count; i++)
        all[i] = others[i];
    own[WATCH_EXITS] = (struct pollfd){ supervisor->exits, POLLIN, 0 };
    own[WATCH_WRITES] = (struct pollfd){ supervisor->writes, POLLIN, 0 };

    /* An exit from now on wakes the poll. The signal is blocked only here, so that no job
     * inherits that. */
    sigset_t signals = child_signal(), before;
    sigprocmask(SIG_BLOCK, &signals, &before);
    for (size_t i = 0; i < supervisor->jobs.count; i++)
        timeout_ms = watch_job(supervisor->jobs.items[i], of_jobs + i * JOB_WATCHES, timeout_ms);
    poll(all, total, timeout_ms);
    struct signalfd_siginfo taken;
    while (own[WATCH_EXITS].revents && read(supervisor->exits, &taken, sizeof taken) > 0)
        continue;
    sigprocmask(SIG_SETMASK, &before, NULL);

    for (size_t i = 0; i < count; i++)
        others[i] = all[i];
    if (own[WATCH_WRITES].revents)
        report_writes(supervisor);
    for (size_t i = 0; i < supervisor->jobs.count; i++)
        if (!handle_events(supervisor, supervisor->jobs.items[i], of_jobs + i * JOB_WATCHES, err))
            return false;
    return end_jobs_that_are_over(supervisor, err);
}

bool supervisor_uses_terminal(const Supervisor *supervisor)
{
    vec_each (job, &supervisor->jobs)
        if (!run_is_captured((*job)->order.kind) && (*job)->caller < 0)
            return true;
    return false;
}

void supervisor_finish(Supervisor *supervisor)
{
    Error ignored;
    vec_each (job, &supervisor->jobs)
        stop(*job);
    while (supervisor->jobs.count)
        supervisor_poll(supervisor, NULL, 0, -1, &ignored);
    fd_close(&supervisor->exits);
    fd_close(&supervisor->writes);
    if (supervisor->directory)
        cleanup_run();
}
