/* Children start by vfork, and report a failed exec through a pipe that a good one closes. To run
 * one, a single poll follows its two streams, its exit, the cancellation and the deadline. A child
 * is always signalled before it is reaped, so its number cannot have gone to another process. */
#include "base/process.h"

#include "base/clock.h"
#include "base/codec.h"
#include "base/files.h"
#include "base/system_calls.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

enum { CHILD_FDS = 4, TRANSCRIPT_LIMIT = 64 << 20, STOP_GRACE_MS = 2000 };

static bool has_own_group(const Spawn *spawn)
{
    return spawn->isolated && !spawn->stays_in_group;
}

static void close_on_exec_from(int first_unwanted_fd)
{
    if (system_close_on_exec_from(first_unwanted_fd) != 0)
        for (int fd = first_unwanted_fd; fd < 4096; fd++)
            fcntl(fd, F_SETFD, FD_CLOEXEC);
}

/* None of our handlers may run in the child, which shares our memory. */
static void reset_signals(bool also_ignored, const sigset_t *mask)
{
    for (int number = 1; number < NSIG; number++) {
        struct sigaction now;
        if (sigaction(number, NULL, &now) != 0 || now.sa_handler == SIG_DFL)
            continue;
        if (also_ignored || now.sa_handler != SIG_IGN)
            (void)signal(number, SIG_DFL);
    }
    sigprocmask(SIG_SETMASK, mask, NULL);
}

/* Runs between vfork and exec, so it may not allocate. Returns only on failure. */
static void become_child(const Spawn *spawn, pid_t parent, const sigset_t *parents_mask)
{
    sigset_t none;
    sigemptyset(&none);
    /* In our group, it must ignore what we do, as under nohup. */
    reset_signals(has_own_group(spawn), spawn->isolated ? &none : parents_mask);
    int moved[CHILD_FDS] = { -1, -1, -1, -1 };
    /* Out of the way first, since one's place may be where another is now. */
    for (int i = 0; i < CHILD_FDS; i++) {
        if (spawn->fds[i] < 0)
            continue;
        moved[i] = fcntl(spawn->fds[i], F_DUPFD_CLOEXEC, CHILD_FDS);
        if (moved[i] < 0)
            return;
    }
    for (int i = 0; i < CHILD_FDS; i++)
        if (moved[i] >= 0 && dup2(moved[i], i) < 0)
            return;
    if (has_own_group(spawn))
        setpgid(0, 0);
    if (spawn->isolated)
        close_on_exec_from(spawn->fds[3] < 0 ? 3 : 4);
    if (spawn->dies_with_thread && (prctl(PR_SET_PDEATHSIG, SIGKILL) != 0 || getppid() != parent))
        return;
    if (spawn->directory && chdir(spawn->directory) != 0)
        return;
    char *const empty[] = { NULL };
    char *const *env = environ;
    if (spawn->env)
        env = spawn->env->count ? (char *const *)spawn->env->items : empty;
    execvpe(spawn->path ? spawn->path : spawn->argv.items[0], (char *const *)spawn->argv.items,
            env);
}

/* The child shares its parent's stack, so it keeps its variables in a frame of its own. */
__attribute__((noinline)) static _Noreturn void run_child(const Spawn *spawn, pid_t parent,
                                                          const sigset_t *signals, int report)
{
    become_child(spawn, parent, signals);
    int cause = errno;
    fd_write_all(report, (Bytes){ (const char *)&cause, sizeof cause });
    _exit(127);
}

/* fork would copy the page tables of a large daemon for every job, and posix_spawn cannot make a
 * child die with its thread. On a failure, the child writes its errno to `report`. */
static pid_t start_child(const Spawn *spawn, int report)
{
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    pid_t parent = getpid();
    /* NOLINTBEGIN(*vfork,*.Vfork,bugprone-unsafe-functions): the child makes only system calls. */
    pid_t child = vfork();
    if (child == 0)
        run_child(spawn, parent, &before, report);
    /* NOLINTEND(*vfork,*.Vfork,bugprone-unsafe-functions) */
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return child;
}

bool process_spawn(const Spawn *spawn, pid_t *pid, Error *err)
{
    const char *name = spawn->path ? spawn->path : spawn->argv.items[0];
    int report[2];
    if (pipe2(report, O_CLOEXEC) != 0)
        return fail_errno(err, ERR_SYSTEM, "cannot run %s", name);
    AUTO_CLOSE int report_in = report[0];
    AUTO_CLOSE int report_out = fcntl(report[1], F_DUPFD_CLOEXEC, CHILD_FDS);
    close(report[1]);

    *pid = -1;
    if (report_out >= 0)
        *pid = start_child(spawn, report_out);
    if (*pid < 0)
        return fail_errno(err, ERR_SYSTEM, "cannot run %s", name);
    fd_close(&report_out);
    int cause;
    if (TEMP_FAILURE_RETRY(read(report_in, &cause, sizeof cause)) != sizeof cause)
        return true;
    process_wait(*pid);
    errno = cause;
    return fail_errno(err, ERR_SYSTEM, "cannot run %s", name);
}

int process_wait(pid_t pid)
{
    int status = W_EXITCODE(127, 0);
    TEMP_FAILURE_RETRY(waitpid(pid, &status, 0));
    return status;
}

/* By looking now and then, since the kernels of many clusters have no pidfd. */
static bool ends_within(pid_t pid, int patience_ms)
{
    for (int64_t deadline_ns = monotonic_ns() + patience_ms * NS_PER_MS;; poll(NULL, 0, 2)) {
        siginfo_t info = { 0 };
        if (waitid(P_PID, (id_t)pid, &info, WEXITED | WNOWAIT | WNOHANG) != 0 || info.si_pid)
            return true;
        if (ms_until(deadline_ns) == 0)
            return false;
    }
}

/* A moment to clean up: srun, for one, withdraws its job. */
static void ask_to_end(pid_t pid, pid_t everyone)
{
    kill(everyone, SIGTERM);
    ends_within(pid, STOP_GRACE_MS);
}

void process_stop(pid_t pid, int patience_ms)
{
    if (!ends_within(pid, patience_ms))
        ask_to_end(pid, -pid);
    kill(-pid, SIGKILL);
    process_wait(pid);
}

int process_exit_code(int wait_status)
{
    return WIFSIGNALED(wait_status) ? 128 + WTERMSIG(wait_status) : WEXITSTATUS(wait_status);
}

void transcript_add(Buffer *transcript, int stream, Bytes text)
{
    if (text.size) {
        put_u32(transcript, (uint32_t)stream);
        put_bytes(transcript, text);
    }
}

const char *transcript_text(Arena *arena, Bytes transcript, int stream)
{
    Buffer text = { .arena = arena };
    for (Reader in = { .rest = transcript }; in.rest.size && !in.failed;) {
        int from = (int)get_u32(&in);
        Bytes chunk = get_bytes(&in);
        if (!stream || from == stream)
            buffer_add(&text, chunk.data, chunk.size);
    }
    return buffer_text(&text);
}

Bytes transcript_replace(Arena *arena, Bytes transcript, const char *old, const char *replacement)
{
    Buffer replaced = { .arena = arena };
    for (Reader in = { .rest = transcript }; in.rest.size && !in.failed;) {
        int stream = (int)get_u32(&in);
        Bytes chunk = get_bytes(&in);
        if (strstr(chunk.data, old))
            chunk = bytes_of(text_replace(arena, chunk.data, old, replacement));
        transcript_add(&replaced, stream, chunk);
    }
    return buffer_bytes(&replaced);
}

void transcript_replay(Bytes transcript)
{
    for (Reader in = { .rest = transcript }; in.rest.size && !in.failed;) {
        int stream = get_u32(&in) == STDOUT_FILENO ? STDOUT_FILENO : STDERR_FILENO;
        fd_write_all(stream, get_bytes(&in));
    }
}

/* Positions in the poll set; the streams sit at their own numbers. */
enum { WATCH_EXIT, WATCH_STDOUT, WATCH_STDERR, WATCH_CANCEL, WATCH_COUNT };
typedef enum { RUN_ENDED, RUN_CANCELLED, RUN_TIMED_OUT } RunEnd;

static bool drain_stream(struct pollfd *watch, int stream, Buffer *transcript)
{
    if (!watch[stream].revents)
        return false;
    char block[16384];
    ssize_t got = TEMP_FAILURE_RETRY(read(watch[stream].fd, block, sizeof block));
    if (got <= 0)
        fd_close(&watch[stream].fd);
    else if (transcript->size < TRANSCRIPT_LIMIT)
        transcript_add(transcript, stream, (Bytes){ block, (size_t)got });
    return true;
}

static RunEnd follow(struct pollfd *watch, int64_t deadline_ns, Buffer *transcript)
{
    /* Without pidfd support, the end of both streams stands for the exit. */
    while (watch[WATCH_EXIT].fd >= 0 || watch[WATCH_STDOUT].fd >= 0
           || watch[WATCH_STDERR].fd >= 0) {
        int ready = poll(watch, WATCH_COUNT, ms_until(deadline_ns));
        if (ready < 0)
            continue;
        if (watch[WATCH_CANCEL].revents)
            return RUN_CANCELLED;
        bool printed = drain_stream(watch, WATCH_STDOUT, transcript);
        printed |= drain_stream(watch, WATCH_STDERR, transcript);
        if (!printed && watch[WATCH_EXIT].revents)
            break;
        if (ms_until(deadline_ns) == 0)
            return RUN_TIMED_OUT;
    }
    return RUN_ENDED;
}

static bool capture(Spawn *spawn, int stream, struct pollfd *watch, int *write_end)
{
    int ends[2];
    if (spawn->fds[stream] >= 0)
        return true;
    if (pipe2(ends, O_CLOEXEC) != 0)
        return false;
    watch[stream].fd = ends[0];
    spawn->fds[stream] = ends[1];
    *write_end = ends[1];
    return true;
}

static void reap(const Spawn *spawn, pid_t pid, RunEnd end, RunResult *result)
{
    pid_t everyone = has_own_group(spawn) ? -pid : pid;
    if (end == RUN_ENDED) {
        siginfo_t info;
        TEMP_FAILURE_RETRY(waitid(P_PID, (id_t)pid, &info, WEXITED | WNOWAIT));
    } else {
        ask_to_end(pid, everyone);
    }
    /* The child is not reaped yet, so its number cannot belong to anyone else. */
    kill(everyone, SIGKILL);
    struct rusage usage = { 0 };
    TEMP_FAILURE_RETRY(wait4(pid, &result->wait_status, 0, &usage));
    result->peak_memory = (uint64_t)usage.ru_maxrss * 1024;
}

bool process_run(Spawn spawn, RunLimits limits, Arena *arena, RunResult *result, Error *err)
{
    struct pollfd watch[WATCH_COUNT];
    for (int i = 0; i < WATCH_COUNT; i++)
        watch[i] = (struct pollfd){ .fd = i == WATCH_CANCEL ? limits.cancel_fd : -1, POLLIN, 0 };
    int out = -1, errors = -1;
    pid_t pid = -1;
    bool ok = capture(&spawn, STDOUT_FILENO, watch, &out)
           && capture(&spawn, STDERR_FILENO, watch, &errors);
    if (ok)
        ok = process_spawn(&spawn, &pid, err);
    else
        error_set_errno(err, ERR_SYSTEM, "cannot create a pipe");
    fd_close(&out);
    fd_close(&errors);
    if (ok) {
        if (limits.on_start)
            limits.on_start(pid);
        watch[WATCH_EXIT].fd = system_pidfd_open(pid);
        Buffer transcript = { .arena = arena };
        RunEnd end = follow(watch, limits.deadline_ns, &transcript);
        *result = (RunResult){ .timed_out = end == RUN_TIMED_OUT,
                               .transcript = buffer_bytes(&transcript) };
        reap(&spawn, pid, end, result);
        if (end == RUN_CANCELLED)
            ok = fail(err, ERR_CANCELLED, "cancelled");
    }
    fd_close(&watch[WATCH_EXIT].fd);
    fd_close(&watch[WATCH_STDOUT].fd);
    fd_close(&watch[WATCH_STDERR].fd);
    return ok;
}
